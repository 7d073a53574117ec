# The remedy is credentials, not a new name.
title: A registry that refuses the pull is not a missing image
tags: [image, pool]
steps:
  - serve: {image: app, behaviour: unauthorized}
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
      cause: RegistryDenied
      holds: 2s
  - serve: {image: app}
  - expect: {workload: Job/work, until: started, verdict: ok}
