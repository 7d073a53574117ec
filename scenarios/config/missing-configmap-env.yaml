# The same mistake as in missing-configmap-volume, found at a later stage.
title: The environment names a ConfigMap that does not exist
tags: [config]
steps:
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: "${suite.image}"
                  envFrom: [{configMapRef: {name: settings}}]
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_CONFIG_INVALID
      cause: MissingConfigMap
      holds: 2s
  - apply:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: settings}
        data: {mode: fast}
  - expect: {workload: Job/work, until: started, verdict: ok}
