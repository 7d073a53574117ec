# The quota is unused, so there is nothing to wait for.
title: A request above the whole quota never fits
tags: [quota]
steps:
  - apply:
      - apiVersion: v1
        kind: ResourceQuota
        metadata: {name: team}
        spec:
          hard: {requests.cpu: 10m}
      - apiVersion: apps/v1
        kind: StatefulSet
        metadata: {name: db}
        spec:
          selector: {matchLabels: {app: db}}
          template:
            metadata: {labels: {app: db}}
            spec:
              containers:
                - {name: main, image: "${suite.image}", resources: {requests: {cpu: 20m}}}
  - expect:
      workload: StatefulSet/db
      verdict: stuck
      code: NAMESPACE_POD_QUOTA_EXCEEDED
      cause: RequestExceedsQuota
      holds: 2s
  - apply:
      - apiVersion: v1
        kind: ResourceQuota
        metadata: {name: team}
        spec:
          hard: {requests.cpu: 20m}
  - expect: {workload: StatefulSet/db, until: started, verdict: ok}
