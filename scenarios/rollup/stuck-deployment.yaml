# The same failure as bad-image has another headline when a Deployment owns the pod.
title: A wedged Deployment pod is no Job pod
tags: [core, rollup]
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
              containers: [{name: main, image: "${suite.missingImage}"}]
  - expect:
      workload: Deployment/web
      verdict: stuck
      code: WORKLOAD_IMAGE_PULL_FAILED
      cause: ImageNotFound
      headline: StuckWorkload
      exit: 2
      never: [StuckJobPod]
      holds: 2s
  - patch:
      object: Deployment/web
      merge:
        spec:
          template:
            spec:
              containers: [{name: main, image: "${suite.image}"}]
  - expect: {workload: Deployment/web, until: started, verdict: ok, headline: Started}
