# The kubelet retries for ever.
title: A volume needs a driver that the node does not have
tags: [volume]
steps:
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              volumes: [{name: data, csi: {driver: absent.conformance.test}}]
              containers:
                - {name: main, image: "${suite.image}", volumeMounts: [{name: data, mountPath: /data}]}
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_VOLUME_FAILED
      cause: MountFailed
      holds: 2s
  - replace:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              volumes: [{name: data, emptyDir: {}}]
              containers:
                - {name: main, image: "${suite.image}", volumeMounts: [{name: data, mountPath: /data}]}
  - expect: {workload: Job/work, until: started, verdict: ok}
