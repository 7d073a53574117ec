# Nothing fails, so after 30 minutes the honest answer is that nobody can tell.
title: A download that never ends is not waited on for ever
tags: [starting]
steps:
  - serve: {image: app, behaviour: held}
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: "${suite.registry}/app:1"}]
  - expect:
      workload: Job/work
      verdict: wait
      code: WORKLOAD_STARTING
      cause: PullingImage
      later: 25m
      holds: 2s
  - expect:
      workload: Job/work
      verdict: unknown
      code: WORKLOAD_STARTING
      cause: PullingImage
      later: 31m
      headline: CannotTell
      exit: 4
  - release: app
  - expect: {workload: Job/work, until: started, verdict: ok}
