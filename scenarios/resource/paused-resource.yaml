title: A paused custom resource waits with no limit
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
      merge: {status: {phase: Paused}}
  - expect: {workload: Database/orders, later: 24h, verdict: wait, code: RESOURCE_NOT_READY, cause: Paused}
  - patch:
      object: Database/orders
      subresource: status
      merge: {status: {phase: Ready}}
  - expect: {workload: Database/orders, verdict: ok}
