# This is no shortage: the quota is unused.
title: A quota refuses a pod that states no size
tags: [admission]
steps:
  - apply:
      - apiVersion: v1
        kind: ResourceQuota
        metadata: {name: team}
        spec:
          hard: {requests.cpu: 1}
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: "${suite.image}"}]
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_ADMISSION_DENIED
      cause: QuotaNeedsLimits
      holds: 2s
  - replace:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - {name: main, image: "${suite.image}", resources: {requests: {cpu: 10m}}}
  - expect: {workload: Job/work, until: started, verdict: ok}
