# Waiting does not label a node.
title: No node has the label that the pod selects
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
              nodeSelector: {"${suite.resource}": fast}
              containers: [{name: main, image: "${suite.image}"}]
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_UNSCHEDULABLE
      cause: NoNodeMatchesSelector
      holds: 2s
  - node: {labels: {"${suite.resource}": fast}}
  - expect: {workload: Job/work, until: started, verdict: ok}
