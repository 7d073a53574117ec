# It has ended, so it gets no grace.
title: A Job that ran and failed has started, and will never complete
tags: [readiness]
steps:
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          backoffLimit: 0
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: "${suite.image}", command: [/bin/sh, "-c", exit 3]}]
  - expect:
      workload: Job/work
      until: completed
      verdict: stuck
      code: WORKLOAD_RUN_FAILED
      cause: JobFailed
      grace: 5m
      evidence: [BackoffLimitExceeded, exit code 3]
      holds: 2s
  - expect: {workload: Job/work, until: ready, verdict: stuck, cause: JobFailed}
  - expect: {workload: Job/work, until: started, verdict: ok}
  - replace:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: "${suite.image}", command: [/bin/sh, "-c", exit 0]}]
  - expect: {workload: Job/work, until: completed, verdict: ok}
