# Nothing listens on this port of the node's own loopback.
title: A registry that refuses connections is unreachable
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
              containers: [{name: main, image: "127.0.0.1:1/app:1"}]
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_IMAGE_PULL_FAILED
      cause: RegistryUnreachable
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
