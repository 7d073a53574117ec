# Its deadline removes its pod, so only events show that it never ran.
title: A Job that failed without starting is stuck
tags: [rollup]
steps:
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: "${suite.missingImage}"}]
  - expect: {workload: Job/work, verdict: wait, cause: ImageNotFound, grace: 5m}

  # Set from the start, it could pass before a busy node had tried the pull.
  - patch: {object: Job/work, merge: {spec: {activeDeadlineSeconds: 1}}}
  - expect:
      workload: Job/work
      until: started
      verdict: stuck
      code: WORKLOAD_IMAGE_PULL_FAILED
      cause: ImageNotFound
      grace: 5m
      evidence: [DeadlineExceeded]
      headline: StuckWorkload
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
