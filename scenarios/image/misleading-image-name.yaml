# The name holds the words of other failures, and is repeated in the message.
title: An image's name does not decide the cause
tags: [image]
steps:
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: "${suite.registry}/unauthorized/toomanyrequests:429"}]
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_IMAGE_PULL_FAILED
      cause: ImageNotFound
      holds: 2s
  - serve: {image: unauthorized/toomanyrequests}
  - expect: {workload: Job/work, until: started, verdict: ok}
