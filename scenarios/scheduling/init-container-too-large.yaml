# The main container would fit, and the init container never will.
title: An init container counts towards the size of a pod
tags: [scheduling]
steps:
  - node: {offers: {"${suite.resource}": 2}}
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              initContainers:
                - name: setup
                  image: "${suite.image}"
                  command: [/bin/true]
                  resources: {limits: {"${suite.resource}": 3}}
              containers:
                - {name: main, image: "${suite.image}", resources: {limits: {"${suite.resource}": 1}}}
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_UNSCHEDULABLE
      cause: RequestsExceedEveryNode
      evidence: [It needs 3]
      holds: 2s

  # It runs before the main container, so the two are not added.
  - replace:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              initContainers:
                - name: setup
                  image: "${suite.image}"
                  command: [/bin/true]
                  resources: {limits: {"${suite.resource}": 2}}
              containers:
                - {name: main, image: "${suite.image}", resources: {limits: {"${suite.resource}": 1}}}
  - expect: {workload: Job/work, until: started, verdict: ok}
