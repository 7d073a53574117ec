# The queue is good news, and must not hide the job that needs someone.
title: A wedged Job pod leads, even beside a healthy queue
tags: [core, rollup]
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
                - {name: main, image: "${suite.image}", resources: {limits: {"${suite.resource}": 1}}}
  - expect: {workload: Job/holder, until: started, verdict: ok}
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: queued}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - {name: main, image: "${suite.image}", resources: {limits: {"${suite.resource}": 1}}}
  - expect:
      workload: Job/queued
      verdict: wait
      code: WORKLOAD_UNSCHEDULABLE
      cause: HeldByRunningJob
      headline: HeldByRunningJob
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: wedged}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: "${suite.missingImage}"}]
  - expect:
      workload: Job/wedged
      verdict: stuck
      code: WORKLOAD_IMAGE_PULL_FAILED
      cause: ImageNotFound
      headline: StuckJobPod
      exit: 2
      holds: 2s
  - expect:
      workload: Job/queued
      verdict: wait
      code: WORKLOAD_UNSCHEDULABLE
      cause: HeldByRunningJob
      headline: StuckJobPod

  # Each is right: one needs its image, and the other only its turn.
  - replace:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: wedged}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: "${suite.image}"}]
  - finish: Job/holder
  - expect: {workload: Job/queued, until: started, verdict: ok}
  - expect: {workload: Job/wedged, until: started, verdict: ok, headline: Started}
