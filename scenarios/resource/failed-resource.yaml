title: A custom resource whose controller has given up is stuck within the grace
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
  - patch:
      object: Database/orders
      subresource: status
      merge: {status: {conditions: [{type: Stalled, status: "True", reason: InvalidSpec, message: no such version}]}}
  - expect:
      workload: Database/orders
      grace: 1h
      verdict: stuck
      code: RESOURCE_NOT_READY
      cause: Failed
      evidence: [no such version]
  - patch:
      object: Database/orders
      subresource: status
      merge: {status: {observedGeneration: 1, conditions: [{type: Ready, status: "True"}]}}
  - expect: {workload: Database/orders, verdict: ok}
