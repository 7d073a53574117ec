# The registry has it, but the pod forbids asking.
title: An image that is absent and may not be pulled
tags: [image]
steps:
  - serve: {image: app}
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: "${suite.registry}/app:1", imagePullPolicy: Never}]
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_IMAGE_PULL_FAILED
      cause: ImageNotOnNode
      holds: 2s
  - replace:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: "${suite.registry}/app:1"}]
  - expect: {workload: Job/work, until: started, verdict: ok}
