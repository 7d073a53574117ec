# The ConfigMap itself exists.
title: The environment names a key that its ConfigMap lacks
tags: [config]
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
              containers:
                - name: main
                  image: "${suite.image}"
                  env:
                    - {name: MODE, valueFrom: {configMapKeyRef: {name: settings, key: mode}}}
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_CONFIG_INVALID
      cause: MissingKey
      holds: 2s
  - apply:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: settings}
        data: {mode: fast}
  - expect: {workload: Job/work, until: started, verdict: ok}
