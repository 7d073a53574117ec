# As most-hopeful-node, but the pod is tied to the node of the service.
title: A running job on a node that the pod may not use is no reason to wait
tags: [scheduling]
steps:
  - node: {offers: {"${suite.resource}": 1}}
  - node: {name: "${suite.otherNode}", offers: {"${suite.resource}": 1}}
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
              containers:
                - {name: main, image: "${suite.image}", resources: {limits: {"${suite.resource}": 1}}}
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: holder}
        spec:
          template:
            spec:
              restartPolicy: Never
              nodeSelector: {kubernetes.io/hostname: "${suite.otherNode}"}
              containers:
                - {name: main, image: "${suite.image}", resources: {limits: {"${suite.resource}": 1}}}
  - expect: {workload: Deployment/web, until: started, verdict: ok}
  - expect: {workload: Job/holder, until: started, verdict: ok}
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
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_UNSCHEDULABLE
      cause: HeldByServices
      holds: 2s
  - delete: Deployment/web
  - expect: {workload: Job/work, until: started, verdict: ok}
