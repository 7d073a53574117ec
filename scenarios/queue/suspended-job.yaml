# It has no pod, and no time limit.
title: A suspended Job is a deliberate hold
tags: [queue]
steps:
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          suspend: true
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: "${suite.image}"}]
  - expect:
      workload: Job/work
      verdict: wait
      code: WORKLOAD_QUEUED
      cause: Suspended
      later: "48h"
      exit: 0
      holds: 2s
  - patch: {object: Job/work, merge: {spec: {suspend: false}}}
  - expect: {workload: Job/work, until: started, verdict: ok}
