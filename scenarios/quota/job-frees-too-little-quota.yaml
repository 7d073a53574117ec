# A service holds most of the quota, so the end of the job would not be enough.
title: A running job that frees too little quota is no reason to wait
tags: [quota]
steps:
  - apply:
      - apiVersion: v1
        kind: ResourceQuota
        metadata: {name: team}
        spec:
          hard: {requests.cpu: 30m}
      - apiVersion: v1
        kind: Pod
        metadata: {name: service}
        spec:
          containers:
            - {name: main, image: "${suite.image}", resources: {requests: {cpu: 20m}}}
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: holder}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - {name: main, image: "${suite.image}", resources: {requests: {cpu: 10m}}}
  - expect: {workload: Job/holder, until: started, verdict: ok}
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - {name: main, image: "${suite.image}", resources: {requests: {cpu: 15m}}}
  - expect:
      workload: Job/work
      verdict: stuck
      code: NAMESPACE_POD_QUOTA_EXCEEDED
      cause: QuotaFull
      holds: 2s
  - delete: Pod/service
  - expect: {workload: Job/work, until: started, verdict: ok}
