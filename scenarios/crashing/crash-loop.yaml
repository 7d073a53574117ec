# Both are a "BackOff" event, but this image is there and its program ran.
title: A crash loop is not a pull failure
tags: [core, crashing, pool]
steps:
  - apply:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers: [{name: main, image: "${suite.image}", command: [/bin/sh, "-c", exit 1]}]
  - expect:
      workload: Deployment/web
      verdict: stuck
      code: WORKLOAD_CRASHING
      cause: CrashLoop
      headline: StuckWorkload
      never: [WORKLOAD_IMAGE_PULL_FAILED]
      holds: 2s
  - patch:
      object: Deployment/web
      merge:
        spec:
          template:
            spec:
              containers: [{name: main, image: "${suite.image}"}]
  - expect: {workload: Deployment/web, until: started, verdict: ok, holds: 2s}
