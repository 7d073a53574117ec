# The Deployment is Available throughout.
title: A rollout to a bad image is stuck though the old pod serves
tags: [rollup]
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
              containers: [{name: main, image: "${suite.image}"}]
  - expect: {workload: Deployment/web, until: started, verdict: ok}
  - patch:
      object: Deployment/web
      merge:
        spec:
          template:
            spec:
              containers: [{name: main, image: "${suite.missingImage}"}]
  - expect:
      workload: Deployment/web
      verdict: stuck
      code: WORKLOAD_IMAGE_PULL_FAILED
      cause: ImageNotFound
      holds: 2s
  - patch:
      object: Deployment/web
      merge:
        spec:
          template:
            spec:
              containers: [{name: main, image: "${suite.image}"}]
  - expect: {workload: Deployment/web, until: started, verdict: ok}
