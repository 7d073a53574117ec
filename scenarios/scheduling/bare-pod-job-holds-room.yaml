# Workflow engines make such pods with no Job above them.
title: A pod that will not restart counts as a running job
tags: [scheduling]
steps:
  - node: {offers: {"${suite.resource}": 1}}
  - apply:
      - apiVersion: v1
        kind: Pod
        metadata: {name: task}
        spec:
          restartPolicy: Never
          containers:
            - {name: main, image: "${suite.image}", resources: {limits: {"${suite.resource}": 1}}}
  - expect: {workload: Pod/task, until: started, verdict: ok}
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
      verdict: wait
      code: WORKLOAD_UNSCHEDULABLE
      cause: HeldByRunningJob
      holds: 2s
  - finish: Pod/task
  - expect: {workload: Job/work, until: started, verdict: ok}
