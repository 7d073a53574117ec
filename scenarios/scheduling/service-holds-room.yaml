# The same message and sums as running-job-holds-room, but this holder never ends.
title: Room that a service holds never comes free
tags: [scheduling]
steps:
  - node: {offers: {"${suite.resource}": 1}}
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
                - {name: main, image: "${suite.image}", resources: {limits: {"${suite.resource}": 1}}}
  - expect: {workload: Deployment/web, until: started, verdict: ok}
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - {name: main, image: "${suite.image}", resources: {limits: {"${suite.resource}": 1}}}
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_UNSCHEDULABLE
      cause: HeldByServices
      headline: NoRoom
      evidence: ["Deployment ${suite.namespace}/web"]
      holds: 2s
  - delete: Deployment/web
  - expect: {workload: Job/work, until: started, verdict: ok}
