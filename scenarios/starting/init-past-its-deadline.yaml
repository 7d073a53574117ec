# Nothing shows whether the step is at work or waits in vain, so it is never `stuck`.
title: An init container that outlasts its Deployment's progress deadline is no longer a plain wait
tags: [starting]
steps:
  - apply:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          progressDeadlineSeconds: 5
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              initContainers:
                - name: wait-for-db
                  image: "${suite.image}"
                  command: [/bin/sh, "-c", "until [ -e /no-such-host ]; do sleep 1; done"]
              containers: [{name: main, image: "${suite.image}"}]
  - expect:
      workload: Deployment/web
      verdict: unknown
      cause: Initializing
      evidence: [wait-for-db, ProgressDeadlineExceeded]
  - patch:
      object: Deployment/web
      merge: {spec: {template: {spec: {initContainers: null}}}}
  - expect: {workload: Deployment/web, verdict: ok}
