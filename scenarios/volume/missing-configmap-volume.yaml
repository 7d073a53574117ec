# The pod says only "ContainerCreating". Compare missing-configmap-env.
title: A volume names a ConfigMap that does not exist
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
              volumes: [{name: data, configMap: {name: settings}}]
              containers:
                - {name: main, image: "${suite.image}", volumeMounts: [{name: data, mountPath: /data}]}
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_VOLUME_FAILED
      cause: MissingConfigMap
      holds: 2s
  - apply:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: settings}
        data: {mode: fast}
  - expect: {workload: Job/work, until: started, verdict: ok}
