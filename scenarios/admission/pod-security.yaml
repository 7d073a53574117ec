# The Job itself is accepted, with only a warning.
title: Pod Security refuses a pod
tags: [admission]
steps:
  - apply:
      - apiVersion: v1
        kind: Namespace
        metadata: {name: "${suite.namespace}", labels: {pod-security.kubernetes.io/enforce: restricted}}
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - {name: main, image: "${suite.image}", securityContext: {allowPrivilegeEscalation: true}}
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_ADMISSION_DENIED
      cause: PodSecurity
      holds: 2s
  - replace:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
              containers:
                - name: main
                  image: "${suite.image}"
                  securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - expect: {workload: Job/work, until: started, verdict: ok}
