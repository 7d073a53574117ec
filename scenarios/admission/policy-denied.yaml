# The policy reaches this namespace alone.
title: An admission policy refuses a pod
tags: [admission]
requires: [cluster-wide, "kubernetes>=1.30"]
steps:
  - apply:
      - apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicy
        metadata: {name: "${suite.namespace}"}
        spec:
          matchConstraints:
            resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
          validations: [{expression: "false", message: closed for the night}]
      - apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicyBinding
        metadata: {name: "${suite.namespace}"}
        spec:
          policyName: "${suite.namespace}"
          validationActions: [Deny]
          matchResources:
            namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: "${suite.namespace}"}}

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
      cause: PolicyDenied
      evidence: [closed for the night]
      holds: 2s
  - delete: "ValidatingAdmissionPolicyBinding/${suite.namespace}"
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
