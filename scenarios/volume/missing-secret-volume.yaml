# The classifier learns this from the kubelet, and never reads a Secret.
title: A volume names a Secret that does not exist
tags: [volume, pool]
steps:
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              volumes: [{name: data, secret: {secretName: login}}]
              containers:
                - {name: main, image: "${suite.image}", volumeMounts: [{name: data, mountPath: /data}]}
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_VOLUME_FAILED
      cause: MissingSecret
      holds: 2s
  - apply:
      - apiVersion: v1
        kind: Secret
        metadata: {name: login}
        stringData: {password: not-a-real-one}
  - expect: {workload: Job/work, until: started, verdict: ok}
