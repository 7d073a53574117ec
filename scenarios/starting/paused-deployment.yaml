# A Deployment that is paused from birth makes no ReplicaSet.
title: Pods that are missing with no failure are unknown
tags: [starting]
steps:
  - apply:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          paused: true
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers: [{name: main, image: "${suite.image}"}]
  - expect:
      workload: Deployment/web
      verdict: unknown
      code: WORKLOAD_STARTING
      cause: Unrecognized
      evidence: [paused]
      holds: 2s
  - patch: {object: Deployment/web, merge: {spec: {paused: false}}}
  - expect: {workload: Deployment/web, until: started, verdict: ok}
