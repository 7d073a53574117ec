# Its pod is Running and restarts in place, so it keeps its room without ever ending.
title: A crash-looping job is no running job
tags: [scheduling]
steps:
  - node: {offers: {"${suite.resource}": 1}}
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: holder}
        spec:
          template:
            spec:
              restartPolicy: OnFailure
              containers:
                - name: main
                  image: "${suite.image}"
                  command: [/bin/sh, "-c", exit 1]
                  resources: {limits: {"${suite.resource}": 1}}
  - expect: {workload: Job/holder, verdict: stuck, code: WORKLOAD_CRASHING, cause: CrashLoop}
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - {name: main, image: "${suite.image}", resources: {limits: {"${suite.resource}": 1}}}
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_UNSCHEDULABLE
      cause: HeldByStuckPod
      headline: StuckJobPod
      holds: 2s
  - delete: Job/holder
  - expect: {workload: Job/work, until: started, verdict: ok}
