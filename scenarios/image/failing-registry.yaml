# Nobody can tell from here whether the image exists.
title: A registry that answers with server errors is unreachable
tags: [image]
steps:
  - serve: {image: app, behaviour: failing}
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
      cause: RegistryUnreachable
      holds: 2s
  - serve: {image: app}
  - expect: {workload: Job/work, until: started, verdict: ok}
