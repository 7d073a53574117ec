# These share one outage, since the control plane takes 15 s to notice it.
title: A node that has gone silent strands its pod, and takes no new one
tags: [slow, node]
steps:
  - apply:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              nodeSelector: {kubernetes.io/hostname: "${suite.node}"}
              containers: [{name: main, image: "${suite.image}"}]
  - expect: {workload: Deployment/web, until: started, verdict: ok}
  - node: {kubelet: stopped}
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: stranded}
        spec:
          template:
            spec:
              restartPolicy: Never
              nodeName: "${suite.node}"
              containers: [{name: main, image: "${suite.image}"}]
  - expect:
      workload: Job/stranded
      verdict: stuck
      code: WORKLOAD_NODE_FAILED
      cause: NodeLost
      within: 90s

  # Its pod still reads Running. It would be replaced after five minutes, and is stuck if it is still there.
  - expect: {workload: Deployment/web, verdict: wait, code: WORKLOAD_NODE_FAILED, cause: NodeLost}
  - expect: {workload: Deployment/web, verdict: stuck, code: WORKLOAD_NODE_FAILED, cause: NodeLost, later: 6m}

  # A node is marked as lost a moment before it is closed to new pods.
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              nodeSelector: {kubernetes.io/hostname: "${suite.node}"}
              containers:
                - {name: main, image: "${suite.image}", resources: {limits: {"${suite.resource}": 1}}}
  - expect: {workload: Job/work, verdict: stuck, code: WORKLOAD_UNSCHEDULABLE, cause: NodesNotReady}
  - node: {offers: {"${suite.resource}": 1}}
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_UNSCHEDULABLE
      cause: NodesNotReady
      holds: 1s
  - node: {kubelet: running}
  - expect: {workload: Deployment/web, until: started, verdict: ok}
  - expect: {workload: Job/stranded, until: started, verdict: ok}
  - expect: {workload: Job/work, until: started, verdict: ok}
