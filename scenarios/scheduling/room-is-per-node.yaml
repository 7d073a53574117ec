# Each node offers 2 and this needs 3.
title: Free room on two nodes does not add up
tags: [scheduling]
steps:
  - node: {offers: {"${suite.resource}": 2}}
  - node: {name: "${suite.otherNode}", offers: {"${suite.resource}": 2}}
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
      cause: RequestsExceedEveryNode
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
                - {name: main, image: "${suite.image}", resources: {limits: {"${suite.resource}": 2}}}
  - expect: {workload: Job/work, until: started, verdict: ok}
