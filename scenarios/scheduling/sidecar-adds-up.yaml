# Each would fit alone, but they run together.
title: A sidecar is added to the main container
tags: [scheduling]
steps:
  - node: {offers: {"${suite.resource}": 3}}
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              initContainers:
                - name: proxy
                  image: "${suite.image}"
                  restartPolicy: Always
                  resources: {limits: {"${suite.resource}": 2}}
              containers:
                - {name: main, image: "${suite.image}", resources: {limits: {"${suite.resource}": 2}}}
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_UNSCHEDULABLE
      cause: RequestsExceedEveryNode
      evidence: [It needs 4]
      holds: 2s
  - replace:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              initContainers:
                - name: proxy
                  image: "${suite.image}"
                  restartPolicy: Always
                  resources: {limits: {"${suite.resource}": 1}}
              containers:
                - {name: main, image: "${suite.image}", resources: {limits: {"${suite.resource}": 2}}}
  - expect: {workload: Job/work, until: started, verdict: ok}
