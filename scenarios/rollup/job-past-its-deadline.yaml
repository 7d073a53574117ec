# Its deadline removes its pod, so only events show that it never ran. The namespace has no finding.
title: A Job that failed without starting is stuck when asked about by name
tags: [rollup]
steps:
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          activeDeadlineSeconds: 20
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: "${suite.registry}/app:1"}]
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_IMAGE_PULL_FAILED
      cause: ImageNotFound
      grace: 5m
      evidence: [DeadlineExceeded]
      headline: Ready
      holds: 2s
  - serve: {image: app}
  - replace:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: "${suite.registry}/app:1"}]
  - expect: {workload: Job/work, verdict: ok}
