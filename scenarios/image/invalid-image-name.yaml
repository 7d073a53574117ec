# The API server accepts it, and the kubelet does not.
title: An image name that cannot be parsed never pulls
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
              containers: [{name: main, image: "Not/A:Valid:Name"}]
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_IMAGE_PULL_FAILED
      cause: InvalidImageName
      holds: 2s
  - replace:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: "${suite.image}"}]
  - expect: {workload: Job/work, until: started, verdict: ok}
