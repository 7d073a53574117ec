# Nothing listens on the probe's port.
title: A program that never passes its readiness probe has started, and is not ready
tags: [readiness]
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
              containers:
                - name: main
                  image: "${suite.image}"
                  readinessProbe: {tcpSocket: {port: 8081}, periodSeconds: 1}
  - expect: {workload: Deployment/web, until: started, verdict: ok}
  - expect: {workload: Deployment/web, until: ready, verdict: wait, cause: ProbeFailing, grace: 5m}
  - expect:
      workload: Deployment/web
      until: ready
      verdict: stuck
      code: WORKLOAD_NOT_READY
      cause: ProbeFailing
      evidence: [readiness probe on port 8081, connection refused]
      holds: 2s
  - patch:
      object: Deployment/web
      merge:
        spec:
          template:
            spec:
              containers:
                - name: main
                  image: "${suite.image}"
                  readinessProbe: {exec: {command: [/bin/true]}, periodSeconds: 1, timeoutSeconds: 10}
  - expect: {workload: Deployment/web, until: ready, verdict: ok}
