# The only trace is an event on the Job. A service uses the quota, so it will not free itself.
title: A full pod quota is reported though the Job has no pod
tags: [core, quota]
steps:
  - apply:
      - apiVersion: v1
        kind: ResourceQuota
        metadata: {name: team}
        spec:
          hard: {pods: 1}
      - apiVersion: v1
        kind: Pod
        metadata: {name: service}
        spec:
          containers: [{name: main, image: "${suite.image}"}]
  - expect: {workload: Pod/service, until: started, verdict: ok}
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: "${suite.image}"}]
  - expect:
      workload: Job/work
      verdict: stuck
      code: NAMESPACE_POD_QUOTA_EXCEEDED
      cause: QuotaFull
      headline: StuckWorkload
      exit: 2
      evidence: ["Pod ${suite.namespace}/service"]
      holds: 2s
  - apply:
      - apiVersion: v1
        kind: ResourceQuota
        metadata: {name: team}
        spec:
          hard: {pods: 2}
  - expect: {workload: Job/work, until: started, verdict: ok}
