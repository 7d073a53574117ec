# The webhook has no rules, so nothing calls it.
title: A webhook whose Service has no pod is stuck
tags: [resource]
requires: [cluster-wide]
steps:
  - apply:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          replicas: 0
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers: [{name: main, image: "${suite.image}", ports: [{name: http, containerPort: 8080}]}]
      - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 443}]}}
      - apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingWebhookConfiguration
        metadata: {name: "${suite.namespace}"}
        webhooks:
          - name: idle.conformance.test
            admissionReviewVersions: [v1]
            sideEffects: None
            clientConfig: {service: {namespace: "${suite.namespace}", name: web}}
  - expect:
      workload: "ValidatingWebhookConfiguration/${suite.namespace}"
      verdict: stuck
      code: RESOURCE_NOT_READY
      cause: BackendMissing
      evidence: [no ready pod]
  - patch: {object: Deployment/web, merge: {spec: {replicas: 1}}}
  - expect: {verdict: ok}
