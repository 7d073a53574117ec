# The scheduler says "Insufficient" for this too.
title: A resource that no node offers is not a shortage
tags: [scheduling]
steps:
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
      cause: ResourceNotOffered
      holds: 2s
  - node: {offers: {"${suite.resource}": 1}}
  - expect: {workload: Job/work, until: started, verdict: ok}
