# The driver is only a name here, so the remedy is to do without the disk.
title: A node that can attach no more disks takes no pod that needs one
tags: [scheduling]
requires: [cluster-wide]
steps:
  - node: {volumeLimits: {disks.conformance.test: 0}}
  - apply:
      - apiVersion: v1
        kind: PersistentVolume
        metadata: {name: "${suite.namespace}"}
        spec:
          storageClassName: "${suite.namespace}"
          capacity: {storage: 1Mi}
          accessModes: [ReadWriteOnce]
          csi: {driver: disks.conformance.test, volumeHandle: one}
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
              nodeSelector: {kubernetes.io/hostname: "${suite.node}"}
              volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
              containers: [{name: main, image: "${suite.image}"}]
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_UNSCHEDULABLE
      cause: VolumeLimit
      holds: 1s
  - replace:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              nodeSelector: {kubernetes.io/hostname: "${suite.node}"}
              containers: [{name: main, image: "${suite.image}"}]
  - expect: {workload: Job/work, until: started, verdict: ok}
