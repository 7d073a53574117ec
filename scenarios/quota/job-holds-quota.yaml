# The same refusal as in pod-quota-full, but this holder ends by itself.
title: A quota that a running job will free is worth waiting for
tags: [quota]
steps:
  - apply:
      - apiVersion: v1
        kind: ResourceQuota
        metadata: {name: team}
        spec:
          hard: {pods: 1}
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: holder}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: "${suite.image}"}]
  - expect: {workload: Job/holder, until: started, verdict: ok}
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
      verdict: wait
      code: NAMESPACE_POD_QUOTA_EXCEEDED
      cause: QuotaFull
      later: "2h"
      exit: 0
      evidence: ["Job ${suite.namespace}/holder"]
      holds: 1s
  - finish: Job/holder
  - expect: {workload: Job/work, until: started, verdict: ok}
