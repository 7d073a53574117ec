# containerd ends its message with "not found".
title: An image for another processor is not a missing image
tags: [image]
steps:
  - serve: {image: app, behaviour: foreign}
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
      verdict: stuck
      code: WORKLOAD_IMAGE_PULL_FAILED
      cause: WrongPlatform
      holds: 2s
  - serve: {image: app}
  - expect: {workload: Job/work, until: started, verdict: ok}
