# A Job ends only once all its ordinary containers have.
title: A Job whose work is done never completes while a proxy runs beside it
tags: [readiness]
steps:
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - &main {name: main, image: "${suite.image}", command: [/bin/sh, "-c", exit 0]}
                - {name: mesh-proxy, image: "${suite.image}"}
  - expect:
      workload: Job/work
      until: completed
      verdict: stuck
      code: WORKLOAD_NOT_READY
      cause: HeldOpenBySidecar
      evidence: [mesh-proxy still runs]
      holds: 2s
  - replace:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              initContainers:
                - {name: mesh-proxy, image: "${suite.image}", restartPolicy: Always}
              containers: [*main]
  - expect: {workload: Job/work, until: completed, verdict: ok}
