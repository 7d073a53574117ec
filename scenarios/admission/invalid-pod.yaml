# The API server checks some fields only in a pod, so it accepts the Job and refuses each pod of it.
title: A pod that is not valid is never created
tags: [admission]
steps:
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: "${suite.image} "}]
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_ADMISSION_DENIED
      cause: InvalidPod
      evidence: [whitespace]
      holds: 2s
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
