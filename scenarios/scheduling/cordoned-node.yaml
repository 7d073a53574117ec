# Someone closed it, and someone must open it.
title: The only node that suits is cordoned
tags: [scheduling]
steps:
  - node: {cordoned: true}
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
      cause: NodesCordoned
      holds: 1s
  - node: {cordoned: false}
  - expect: {workload: Job/work, until: started, verdict: ok}
