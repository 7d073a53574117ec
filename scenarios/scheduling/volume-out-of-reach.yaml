# The volume is tied to a label, as a disk is to its zone.
title: A volume that no node can reach keeps a pod from a node
tags: [scheduling]
requires: [cluster-wide]
steps:
  - apply:
      - apiVersion: v1
        kind: PersistentVolume
        metadata: {name: "${suite.namespace}"}
        spec:
          storageClassName: "${suite.namespace}"
          capacity: {storage: 1Mi}
          accessModes: [ReadWriteOnce]
          hostPath: {path: /tmp}
          nodeAffinity:
            required:
              nodeSelectorTerms:
                - {matchExpressions: [{key: "${suite.resource}", operator: Exists}]}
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
      cause: VolumeNodeConflict
      holds: 2s
  - node: {labels: {"${suite.resource}": zone-a}}
  - expect: {workload: Job/work, until: started, verdict: ok}
