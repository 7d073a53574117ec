# No pod is ever created, so only the ReplicaSet knows.
title: A LimitRange refuses a pod that is too large
tags: [admission]
steps:
  - apply:
      - apiVersion: v1
        kind: LimitRange
        metadata: {name: sizes}
        spec:
          limits: [{type: Container, max: {memory: 64Mi}}]
      - apiVersion: apps/v1
        kind: ReplicaSet
        metadata: {name: web}
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers:
                - name: main
                  image: "${suite.image}"
                  resources: {requests: {memory: 16Mi}, limits: {memory: 128Mi}}
  - expect:
      workload: ReplicaSet/web
      verdict: stuck
      code: WORKLOAD_ADMISSION_DENIED
      cause: LimitRange
      holds: 2s
  - replace:
      - apiVersion: apps/v1
        kind: ReplicaSet
        metadata: {name: web}
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers:
                - name: main
                  image: "${suite.image}"
                  resources: {requests: {memory: 16Mi}, limits: {memory: 64Mi}}
  - expect: {workload: ReplicaSet/web, until: started, verdict: ok}
