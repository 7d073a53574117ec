# The scheduler refuses it before it looks at any node.
title: A pod names a claim that does not exist
tags: [scheduling]
requires: [cluster-wide]
steps:
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
              containers: [{name: main, image: "${suite.image}"}]
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_UNSCHEDULABLE
      cause: ClaimMissing
      holds: 2s
  - apply:
      - apiVersion: v1
        kind: PersistentVolume
        metadata: {name: "${suite.namespace}"}
        spec:
          storageClassName: "${suite.namespace}"
          capacity: {storage: 1Mi}
          accessModes: [ReadWriteOnce]
          hostPath: {path: /tmp}
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: data}
        spec:
          storageClassName: "${suite.namespace}"
          accessModes: [ReadWriteOnce]
          resources: {requests: {storage: 1Mi}}
  - expect: {workload: Job/work, until: started, verdict: ok}
