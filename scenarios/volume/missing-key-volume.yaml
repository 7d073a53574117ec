# The ConfigMap itself exists.
title: A volume names a key that its ConfigMap lacks
tags: [volume]
steps:
  - apply:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: settings}
        data: {other: fast}
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              volumes:
                - name: data
                  configMap: {name: settings, items: [{key: mode, path: mode}]}
              containers:
                - {name: main, image: "${suite.image}", volumeMounts: [{name: data, mountPath: /data}]}
  - expect: {workload: Job/work, verdict: stuck, code: WORKLOAD_VOLUME_FAILED, cause: MissingKey, holds: 2s}
  - apply:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: settings}
        data: {mode: fast}
  - expect: {workload: Job/work, until: started, verdict: ok}
