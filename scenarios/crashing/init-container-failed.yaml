# Nothing replaces a pod that has no owner, so it gets no grace.
title: A pod that failed in an init container never started
tags: [crashing]
steps:
  - apply:
      - apiVersion: v1
        kind: Pod
        metadata: {name: work}
        spec:
          restartPolicy: Never
          initContainers: [{name: prepare, image: "${suite.image}", command: [/bin/sh, "-c", exit 3]}]
          containers: [{name: main, image: "${suite.image}"}]
  - expect:
      verdict: stuck
      code: WORKLOAD_CRASHING
      cause: CrashLoop
      grace: 5m
      evidence: [exit code 3]
      holds: 1s
  - replace:
      - apiVersion: v1
        kind: Pod
        metadata: {name: work}
        spec:
          restartPolicy: Never
          initContainers: [{name: prepare, image: "${suite.image}", command: [/bin/sh, "-c", exit 0]}]
          containers: [{name: main, image: "${suite.image}"}]
  - expect: {until: started, verdict: ok}
