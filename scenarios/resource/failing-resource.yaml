# No operator runs. The steps write what one would.
title: A healthy Deployment does not pass a release whose custom resource is failing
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
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          replicas: 1
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers: [{name: main, image: "${suite.image}", ports: [{name: http, containerPort: 8080}]}]
  - patch:
      object: Database/orders
      subresource: status
      merge: {status: {conditions: [{type: Ready, status: "False", reason: BackupFailed, message: no such bucket}]}}
  - expect: {workload: Deployment/web, verdict: ok}
  - expect: {verdict: stuck, code: RESOURCE_NOT_READY, cause: Failing, evidence: [no such bucket], holds: 1s}
  - patch:
      object: Database/orders
      subresource: status
      merge: {status: {observedGeneration: 1, conditions: [{type: Ready, status: "True"}]}}
  - expect: {verdict: ok}
