# Of three pods, one is refused, one has no room and one cannot pull. Each remedy uncovers the next code.
title: Within one workload, quota comes before scheduling, and that before the image
tags: [core, rollup]
steps:
  - node: {offers: {"${suite.resource}": 1}}
  - apply:
      - apiVersion: v1
        kind: ResourceQuota
        metadata: {name: team}
        spec:
          hard: {pods: 2}
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          parallelism: 3
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: "${suite.registry}/app:1"
                  resources: {limits: {"${suite.resource}": 1}}
  - expect:
      workload: Job/work
      verdict: stuck
      code: NAMESPACE_POD_QUOTA_EXCEEDED
      causes: [QuotaFull, HeldByStuckPod, ImageNotFound]
  - apply:
      - apiVersion: v1
        kind: ResourceQuota
        metadata: {name: team}
        spec:
          hard: {pods: 3}
  # The Job tries again after a pause, and its late pod would disturb the answers below.
  - assert: {object: Job/work, matches: {status: {active: 3}}}
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_UNSCHEDULABLE
      causes: [HeldByStuckPod, ImageNotFound]
  - node: {offers: {"${suite.resource}": 3}}
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_IMAGE_PULL_FAILED
      causes: [ImageNotFound]
      holds: 2s
  - serve: {image: app}
  - expect: {workload: Job/work, until: started, verdict: ok}
