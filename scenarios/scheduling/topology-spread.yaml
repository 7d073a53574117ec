# Every node has room, so the sums do not explain this one.
title: A pod must spread over a label that no node has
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
              topologySpreadConstraints:
                - maxSkew: 1
                  topologyKey: "${suite.resource}"
                  whenUnsatisfiable: DoNotSchedule
                  labelSelector: {}
              containers: [{name: main, image: "${suite.image}"}]
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_UNSCHEDULABLE
      cause: TopologySpread
      holds: 2s
  - node: {labels: {"${suite.resource}": zone-a}}
  - expect: {workload: Job/work, until: started, verdict: ok}
