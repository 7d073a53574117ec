# The scheduler says "Insufficient memory" here just as it does on a busy cluster. Compare running-job-
# holds-room.
title: A request larger than every node is stuck
tags: [core, scheduling, pool]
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
                - {name: main, image: "${suite.image}", resources: {requests: {memory: 1Pi}}}
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_UNSCHEDULABLE
      cause: RequestsExceedEveryNode
      headline: NoRoom
      exit: 2
      conditions:
        - {type: PodScheduled, status: "False", reason: Unschedulable, message: Insufficient memory}
      holds: 2s

  # A smaller one starts.
  - replace:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              nodeSelector: {kubernetes.io/hostname: "${suite.node}"}
              containers:
                - {name: main, image: "${suite.image}", resources: {requests: {memory: 16Mi}}}
  - expect:
      workload: Job/work
      until: started
      verdict: ok
      conditions: [{type: PodScheduled, status: "True", message: "${suite.node}"}]
