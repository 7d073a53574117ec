title: A custom resource waits for its controller, and not for ever
tags: [resource]
requires: [cluster-wide, throwaway-cluster]
steps:
  - apply:
      - apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {name: "databases.${suite.namespace}.test"}
        spec:
          group: "${suite.namespace}.test"
          scope: Namespaced
          names: {kind: Database, plural: databases}
          versions:
            - name: v1
              served: true
              storage: true
              subresources: {status: {}}
              schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
      - {apiVersion: "${suite.namespace}.test/v1", kind: Database, metadata: {name: orders}}
  - expect: {workload: Database/orders, grace: 5m, verdict: wait, code: RESOURCE_NOT_READY, cause: NoStatusYet}
  - expect: {workload: Database/orders, grace: 5m, later: 6m, verdict: unknown}
  - patch:
      object: Database/orders
      subresource: status
      merge: {status: {observedGeneration: 1, conditions: [{type: Ready, status: "True"}]}}
  - expect: {workload: Database/orders, verdict: ok}

  # Ready is now of an earlier spec.
  - patch: {object: Database/orders, merge: {spec: {version: 2}}}
  - expect: {workload: Database/orders, verdict: wait, code: RESOURCE_NOT_READY, cause: Reconciling}
  - expect: {workload: Database/orders, later: 31m, verdict: unknown}
  - patch:
      object: Database/orders
      subresource: status
      merge: {status: {observedGeneration: 2}}
  - expect: {workload: Database/orders, verdict: ok}
