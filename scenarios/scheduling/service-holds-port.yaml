# Compare job-holds-port.
title: A host port that a service holds never comes free
tags: [scheduling]
requires: [disruption]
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
              containers:
                - {name: main, image: "${suite.image}", ports: [{containerPort: 80, hostPort: 31871}]}
  - expect: {workload: Deployment/web, until: started, verdict: ok}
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
                - {name: main, image: "${suite.image}", ports: [{containerPort: 80, hostPort: 31871}]}
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_UNSCHEDULABLE
      cause: HostPortInUse
      holds: 2s
  - delete: Deployment/web
  - expect: {workload: Job/work, until: started, verdict: ok}
