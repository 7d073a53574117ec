# The old pod still serves, and the refusal shows only on the new ReplicaSet.
title: A rollout that has no quota for its new pod is stuck
tags: [quota]
steps:
  - apply:
      - apiVersion: v1
        kind: ResourceQuota
        metadata: {name: team}
        spec:
          hard: {pods: 1}
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers: [{name: main, image: "${suite.image}"}]
  - expect: {workload: Deployment/web, until: started, verdict: ok}
  - patch:
      object: Deployment/web
      merge:
        spec:
          template:
            metadata: {labels: {version: two}}
  - expect:
      workload: Deployment/web
      verdict: stuck
      code: NAMESPACE_POD_QUOTA_EXCEEDED
      cause: QuotaFull
      holds: 2s
  - apply:
      - apiVersion: v1
        kind: ResourceQuota
        metadata: {name: team}
        spec:
          hard: {pods: 2}
  - expect: {workload: Deployment/web, until: started, verdict: ok}
