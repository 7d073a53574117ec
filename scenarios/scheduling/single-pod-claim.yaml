# The scheduler's refusal is the same behind a service and behind a job.
title: A ReadWriteOncePod claim is worth waiting for only if its user will end
tags: [scheduling]
requires: [cluster-wide, kubernetes>=1.29]
steps:
  - apply:
      - apiVersion: v1
        kind: PersistentVolume
        metadata: {name: "${suite.namespace}"}
        spec:
          storageClassName: "${suite.namespace}"
          capacity: {storage: 1Mi}
          accessModes: [ReadWriteOncePod]
          hostPath: {path: /tmp}
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: data}
        spec:
          storageClassName: "${suite.namespace}"
          accessModes: [ReadWriteOncePod]
          resources: {requests: {storage: 1Mi}}
  - assert: {object: PersistentVolumeClaim/data, matches: {status: {phase: Bound}}}
  - apply:
      - apiVersion: v1
        kind: Pod
        metadata: {name: database}
        spec:
          volumes: &volumes [{name: data, persistentVolumeClaim: {claimName: data}}]
          containers: &containers [{name: main, image: "${suite.image}"}]
  - expect: {workload: Pod/database, until: started, verdict: ok}
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: holder}
        spec: &job
          template:
            spec: {restartPolicy: Never, volumes: *volumes, containers: *containers}
  - expect:
      workload: Job/holder
      verdict: stuck
      code: WORKLOAD_UNSCHEDULABLE
      cause: ClaimInUse
      evidence: ["Pod ${suite.namespace}/database holds claim data"]
      holds: 1s
  - delete: Pod/database
  - expect: {workload: Job/holder, until: started, verdict: ok}

  - apply:
      - {apiVersion: batch/v1, kind: Job, metadata: {name: work}, spec: *job}
  - expect:
      workload: Job/work
      verdict: wait
      code: WORKLOAD_UNSCHEDULABLE
      cause: ClaimInUse
      later: 2h
      evidence: ["Job ${suite.namespace}/holder holds claim data"]
  - finish: Job/holder
  - expect: {workload: Job/work, until: started, verdict: ok}
