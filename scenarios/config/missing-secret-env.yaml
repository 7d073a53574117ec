# The pod recovers once it does.
title: The environment names a Secret that does not exist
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
                  envFrom: [{secretRef: {name: login}}]
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_CONFIG_INVALID
      cause: MissingSecret
      holds: 2s
  - apply:
      - apiVersion: v1
        kind: Secret
        metadata: {name: login}
        stringData: {password: not-a-real-one}
  - expect: {workload: Job/work, until: started, verdict: ok}
