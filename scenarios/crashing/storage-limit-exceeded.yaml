# Each pod is evicted and replaced, so no container ever restarts.
title: A Deployment whose pods outgrow their storage limit one after another does not stay up
tags: [crashing]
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
                  # The log counts towards the limit.
                  command: [/bin/sh, "-c", "ls -lR /bin; exec sleep 3600"]
                  resources: {limits: {ephemeral-storage: "100"}}
  - expect:
      workload: Deployment/web
      verdict: stuck
      code: WORKLOAD_CRASHING
      cause: StorageLimitExceeded
      evidence: [pods in a row were evicted, ephemeral]
      within: 100s
  - patch:
      object: Deployment/web
      merge:
        spec:
          template:
            spec:
              containers: [{name: main, image: "${suite.image}"}]
  - expect: {workload: Deployment/web, verdict: ok}
