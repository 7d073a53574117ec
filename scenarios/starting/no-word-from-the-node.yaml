# The kubelet is frozen for a moment. Age alone proves nothing.
title: A pod with a node and no sign of progress is unknown, never stuck
tags: [starting]
steps:
  - node: {kubelet: stopped}
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              nodeName: "${suite.node}"
              containers: [{name: main, image: "${suite.image}"}]
  - expect: {workload: Job/work, verdict: wait, code: WORKLOAD_STARTING, cause: Creating, grace: 5m}
  - expect: {workload: Job/work, verdict: unknown, code: WORKLOAD_STARTING, cause: Creating, exit: 4}
  - node: {kubelet: running}
  - expect: {workload: Job/work, until: started, verdict: ok}
