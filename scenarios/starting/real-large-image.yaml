# As cold-large-pull, but on an existing cluster it needs no registry of ours.
title: A real large image is worth waiting for, and then starts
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
              nodeSelector: {kubernetes.io/hostname: "${suite.node}"}
              containers: [{name: main, image: "${suite.largeImage}", command: [/bin/sh, "-c", sleep 600]}]
  - expect:
      workload: Job/work
      verdict: wait
      code: WORKLOAD_STARTING
      cause: PullingImage
      later: 10m
      grace: 5m
      exit: 0
  - expect: {workload: Job/work, until: started, verdict: ok, within: 15m, grace: 5m, never: [stuck]}
