# The Job replaces each failed pod, and no replacement counts as started.
title: A command that does not exist never starts
tags: [crashing]
steps:
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: "${suite.image}", command: [/bin/absent]}]
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_CRASHING
      cause: StartFailed
      headline: StuckJobPod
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
