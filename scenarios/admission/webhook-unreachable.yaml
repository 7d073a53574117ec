# Its Service does not exist. The webhook reaches this namespace alone.
title: A webhook that does not answer refuses every pod
tags: [admission]
requires: [cluster-wide]
steps:
  - apply:
      - apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingWebhookConfiguration
        metadata: {name: "${suite.namespace}"}
        webhooks:
          - name: absent.conformance.test
            admissionReviewVersions: [v1]
            sideEffects: None
            failurePolicy: Fail
            namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: "${suite.namespace}"}}
            rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
            clientConfig: {service: {namespace: "${suite.namespace}", name: absent}}

  # The API server takes a moment to load the rule. This Job makes one short pod after another until it has.
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          completions: 1000
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: "${suite.image}", command: [/bin/true]}]
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_ADMISSION_DENIED
      cause: WebhookUnreachable
      holds: 2s
  - delete: "ValidatingWebhookConfiguration/${suite.namespace}"
  - replace:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: "${suite.image}"}]
  - expect: {workload: Job/work, until: started, verdict: ok}
