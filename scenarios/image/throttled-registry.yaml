# It looks just like bad-image: ErrImagePull, then ImagePullBackOff.
title: A registry that rations pulls is worth waiting for
tags: [image]
steps:
  - serve: {image: app, behaviour: throttled}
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
      code: WORKLOAD_IMAGE_PULL_FAILED
      cause: RegistryThrottled
      exit: 0
      holds: 2s

  # But not for ever.
  - expect:
      workload: Job/work
      verdict: unknown
      code: WORKLOAD_IMAGE_PULL_FAILED
      cause: RegistryThrottled
      later: 31m
      exit: 4

  # The limit lifts, and nobody touches the Job.
  - serve: {image: app}
  - expect: {workload: Job/work, until: started, verdict: ok}
