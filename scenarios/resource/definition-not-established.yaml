title: A CRD that claims another's kind is stuck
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
      - apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {name: "stores.${suite.namespace}.test"}
        spec:
          group: "${suite.namespace}.test"
          scope: Namespaced
          names: {kind: Database, plural: stores}
          versions:
            - name: v1
              served: true
              storage: true
              subresources: {status: {}}
              schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
  - expect:
      workload: "crd/stores.${suite.namespace}.test"
      verdict: stuck
      code: RESOURCE_NOT_READY
      cause: NotEstablished
      evidence: [already in use]
  - delete: "CustomResourceDefinition/databases.${suite.namespace}.test"
  - expect: {workload: "crd/stores.${suite.namespace}.test", verdict: ok}
