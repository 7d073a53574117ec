# This is the one verdict that rests on age, so it waits 15 s even with no grace.
title: A pod that names a scheduler which is not there is stuck
tags: [slow, scheduling]
steps:
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              schedulerName: nobody
              containers: [{name: main, image: "${suite.image}"}]
  - expect: {workload: Job/work, verdict: wait, code: WORKLOAD_UNSCHEDULABLE, cause: NoScheduler}
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_UNSCHEDULABLE
      cause: NoScheduler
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
