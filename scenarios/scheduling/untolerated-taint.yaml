# The scheduler also blames the selector for the other nodes, which is beside the point.
title: The only node that suits is tainted
tags: [scheduling]
steps:
  - node: {taints: [{key: "${suite.resource}", value: reserved}]}
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              nodeSelector: {kubernetes.io/hostname: "${suite.node}"}
              containers: [{name: main, image: "${suite.image}"}]
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_UNSCHEDULABLE
      cause: UntoleratedTaint
      evidence: ["${suite.resource}=reserved:NoSchedule"]
      holds: 1s
  - node: {taints: []}
  - expect: {workload: Job/work, until: started, verdict: ok}
