# A pull in progress is measured progress, so it stays `wait` past the grace.
title: A large image that is still downloading is worth waiting for
tags: [core, starting, pool]
steps:
  - serve: {image: large, behaviour: trickled, size: 128Mi}
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: "${suite.registry}/large:1"}]
  - expect: {workload: Job/work, verdict: wait, cause: PullingImage, holds: 1s}
  - expect:
      workload: Job/work
      verdict: wait
      code: WORKLOAD_STARTING
      cause: PullingImage
      later: 10m
      grace: 5m
      headline: Waiting
      exit: 0
      holds: 2s

  # The download speeds up, and nobody touches the Job.
  - release: large
  - expect: {workload: Job/work, until: started, verdict: ok, downloaded: {large: 128Mi}, never: [stuck]}
