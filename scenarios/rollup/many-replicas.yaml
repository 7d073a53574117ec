# Five pods select a label that no node has.
title: Replicas that fail alike are one finding
tags: [rollup]
steps:
  - apply:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          replicas: 5
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              nodeSelector: {"${suite.resource}": fast}
              containers: [{name: main, image: "${suite.image}"}]
  - expect:
      workload: Deployment/web
      verdict: stuck
      code: WORKLOAD_UNSCHEDULABLE
      causes: [NoNodeMatchesSelector]
      holds: 2s
  - node: {labels: {"${suite.resource}": fast}}
  - expect: {workload: Deployment/web, until: started, verdict: ok}
