# The refusal is on its ReplicaSet, and belongs to the Deployment.
title: A missing ServiceAccount keeps a Deployment from having any pod
tags: [admission]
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
              serviceAccountName: robot
              containers: [{name: main, image: "${suite.image}"}]
  - expect:
      workload: Deployment/web
      verdict: stuck
      code: WORKLOAD_ADMISSION_DENIED
      cause: MissingServiceAccount
      holds: 2s
  - apply:
      - apiVersion: v1
        kind: ServiceAccount
        metadata: {name: robot}
  - expect: {workload: Deployment/web, until: started, verdict: ok}
