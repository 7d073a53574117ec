# The scheduler counts a Pending pod that has a node, but that pod will never end by itself.
title: A job behind a wedged pod is stuck too
tags: [core, scheduling]
steps:
  - node: {offers: {"${suite.resource}": 1}}
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: holder}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: "${suite.missingImage}"
                  resources: {limits: {"${suite.resource}": 1}}
  - expect: {workload: Job/holder, verdict: stuck, code: WORKLOAD_IMAGE_PULL_FAILED}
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
      exit: 2
      evidence: ["Job ${suite.namespace}/holder"]
      never: [running job, HeldByRunningJob]
      holds: 2s

  # While the holder is within its grace, it is only starting.
  - expect:
      workload: Job/work
      verdict: wait
      code: WORKLOAD_UNSCHEDULABLE
      cause: HeldByStartingPod
      grace: 5m
  - delete: Job/holder
  - expect: {workload: Job/work, until: started, verdict: ok}
