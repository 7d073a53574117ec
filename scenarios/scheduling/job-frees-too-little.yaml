# The node has 4: a service holds 2 and a job 1, and this needs 3.
title: A running job that frees too little is no reason to wait
tags: [scheduling]
steps:
  - node: {offers: {"${suite.resource}": 4}}
  - apply:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers:
                - {name: main, image: "${suite.image}", resources: {limits: {"${suite.resource}": 2}}}
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: holder}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - {name: main, image: "${suite.image}", resources: {limits: {"${suite.resource}": 1}}}
  - expect: {workload: Deployment/web, until: started, verdict: ok}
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
                - {name: main, image: "${suite.image}", resources: {limits: {"${suite.resource}": 3}}}
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_UNSCHEDULABLE
      cause: HeldByServices
      holds: 2s

  # The job ends, and it still does not start.
  - finish: Job/holder
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_UNSCHEDULABLE
      cause: HeldByServices
      evidence: ["4 - 2 (services) = 2 free"]
      holds: 2s
  - delete: Deployment/web
  - expect: {workload: Job/work, until: started, verdict: ok}
