# Admission cannot see inside the image, so it is the node that refuses.
title: A pod forbids root, and its image names no other user
tags: [config]
steps:
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              securityContext: {runAsNonRoot: true}
              containers: [{name: main, image: "${suite.image}"}]
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_CONFIG_INVALID
      cause: RunAsNonRoot
      holds: 2s
  - replace:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              securityContext: {runAsNonRoot: true, runAsUser: 1000}
              containers: [{name: main, image: "${suite.image}"}]
  - expect: {workload: Job/work, until: started, verdict: ok}
