# Compare stuck-pod-holds-room, where the holder will never start.
title: A job behind one that is still downloading can wait
tags: [scheduling]
steps:
  - node: {offers: {"${suite.resource}": 1}}
  - serve: {image: app, behaviour: held}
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
                  image: "${suite.registry}/app:1"
                  resources: {limits: {"${suite.resource}": 1}}
  - expect: {workload: Job/holder, verdict: wait, code: WORKLOAD_STARTING, cause: PullingImage}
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
      verdict: wait
      code: WORKLOAD_UNSCHEDULABLE
      cause: HeldByStartingPod
      holds: 2s
  - release: app
  - expect: {workload: Job/work, verdict: wait, code: WORKLOAD_UNSCHEDULABLE, cause: HeldByRunningJob}
  - finish: Job/holder
  - expect: {workload: Job/work, until: started, verdict: ok}
