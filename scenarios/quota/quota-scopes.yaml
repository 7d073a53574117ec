# The first job uses none of the quota, so its ending would free none.
title: Only the pods in a quota's scope hold that quota
tags: [quota]
steps:
  - apply:
      - apiVersion: v1
        kind: ResourceQuota
        metadata: {name: reaching-out}
        spec:
          hard: {pods: 1}
          scopeSelector: {matchExpressions: [{scopeName: CrossNamespacePodAffinity, operator: Exists}]}
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: bystander}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers: &containers [{name: main, image: "${suite.image}"}]
      - apiVersion: v1
        kind: Pod
        metadata: {name: frontend}
        spec:
          containers: *containers
          affinity: &affinity
            podAffinity:
              preferredDuringSchedulingIgnoredDuringExecution:
                - weight: 1
                  podAffinityTerm: {topologyKey: kubernetes.io/hostname, namespaces: [elsewhere]}
  - expect: {workload: Job/bystander, until: started, verdict: ok}
  - expect: {workload: Pod/frontend, until: started, verdict: ok}
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: holder}
        spec: &job
          template:
            spec: {restartPolicy: Never, affinity: *affinity, containers: *containers}
  - expect:
      workload: Job/holder
      verdict: stuck
      code: NAMESPACE_POD_QUOTA_EXCEEDED
      cause: QuotaFull
      evidence: ["Pod ${suite.namespace}/frontend holds quota reaching-out"]
      holds: 1s
  - delete: Pod/frontend
  - expect: {workload: Job/holder, until: started, verdict: ok}

  - apply:
      - {apiVersion: batch/v1, kind: Job, metadata: {name: work}, spec: *job}
  - expect:
      workload: Job/work
      verdict: wait
      code: NAMESPACE_POD_QUOTA_EXCEEDED
      cause: QuotaFull
      later: 2h
      evidence: ["Job ${suite.namespace}/holder holds quota reaching-out"]
  - finish: Job/holder
  - expect: {workload: Job/work, until: started, verdict: ok}
