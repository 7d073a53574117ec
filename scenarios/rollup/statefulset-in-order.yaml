# They are missing because it is stuck, and get no finding of their own.
title: A StatefulSet's later pods are explained by its first
tags: [rollup]
steps:
  - apply:
      - apiVersion: apps/v1
        kind: StatefulSet
        metadata: {name: db}
        spec:
          replicas: 2
          selector: {matchLabels: {app: db}}
          template:
            metadata: {labels: {app: db}}
            spec:
              containers: [{name: main, image: "${suite.registry}/app:1"}]
  - expect:
      workload: StatefulSet/db
      verdict: stuck
      code: WORKLOAD_IMAGE_PULL_FAILED
      causes: [ImageNotFound]
      holds: 2s
  - serve: {image: app}
  - expect: {workload: StatefulSet/db, until: started, verdict: ok, within: 2m}
