# It works until the `finish` step, which is past the grace here.
title: An init container that is at work is worth waiting for
tags: [starting]
steps:
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              initContainers:
                - name: setup
                  image: "${suite.image}"
                  command: [/bin/sh, "-c", "until [ -s /conformance/finish ]; do sleep 0.5; done"]
              containers: [{name: main, image: "${suite.image}"}]
  - expect: {workload: Job/work, verdict: wait, code: WORKLOAD_STARTING, cause: Initializing, holds: 2s}

  # But not for ever.
  - expect: {workload: Job/work, verdict: unknown, code: WORKLOAD_STARTING, cause: Initializing, later: 31m}
  - finish: Job/work
  - expect: {workload: Job/work, until: started, verdict: ok}
