title: A node that has just joined is worth waiting for, but not for long
tags: [scheduling]
steps:
  - node: {rejoin: true, network: unconfigured}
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
      verdict: wait
      code: WORKLOAD_UNSCHEDULABLE
      cause: ScaleUpInProgress
      later: 10m
      evidence: [node.kubernetes.io/not-ready]

  # Autoscalers give up on a node after 15 minutes.
  - expect: {workload: Job/work, verdict: stuck, code: WORKLOAD_UNSCHEDULABLE, cause: NodesNotReady, later: 16m}
  - node: {network: working}
  - expect: {workload: Job/work, until: started, verdict: ok}
