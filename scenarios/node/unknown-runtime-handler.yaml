# The pod says only "ContainerCreating", and the cause is in an event.
title: A runtime that the node does not have fails the sandbox
tags: [node]
requires: [cluster-wide]
steps:
  - apply:
      - apiVersion: node.k8s.io/v1
        kind: RuntimeClass
        metadata: {name: "${suite.namespace}"}
        handler: absent
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              runtimeClassName: "${suite.namespace}"
              containers: [{name: main, image: "${suite.image}"}]
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_NODE_FAILED
      cause: SandboxFailed
      headline: StuckJobPod
      holds: 2s
  - replace:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: "${suite.image}"}]
  - expect: {workload: Job/work, until: started, verdict: ok}
