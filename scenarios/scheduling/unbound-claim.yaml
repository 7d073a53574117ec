# Its storage class has no provisioner and no volume.
title: A claim that nothing provides keeps a pod from a node
tags: [scheduling]
requires: [cluster-wide]
steps:
  - apply:
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: data}
        spec:
          storageClassName: "${suite.namespace}"
          accessModes: [ReadWriteOnce]
          resources: {requests: {storage: 1Mi}}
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
      cause: ClaimUnbound
      evidence: [Claim data]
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
  - expect: {workload: Job/work, until: started, verdict: ok}
