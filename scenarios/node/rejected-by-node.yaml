# It names its node, so no scheduler checked its size. It has no grace: nothing can revive it.
title: A pod that its node turned away has ended
tags: [node]
steps:
  - apply:
      - apiVersion: v1
        kind: Pod
        metadata: {name: work}
        spec:
          nodeName: "${suite.node}"
          containers:
            - {name: main, image: "${suite.image}", resources: {requests: {memory: 1Pi}}}
  - expect:
      workload: Pod/work
      verdict: stuck
      code: WORKLOAD_NODE_FAILED
      cause: RejectedByNode
      grace: 5m
      evidence: [OutOfmemory]
      holds: 2s
  - replace:
      - apiVersion: v1
        kind: Pod
        metadata: {name: work}
        spec:
          nodeName: "${suite.node}"
          containers: [{name: main, image: "${suite.image}"}]
  - expect: {workload: Pod/work, until: started, verdict: ok}
