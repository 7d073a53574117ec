# Compare unknown-runtime-handler, where the class exists and the node fails.
title: A missing RuntimeClass is refused at admission
tags: [admission]
requires: [cluster-wide]
steps:
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              runtimeClassName: "${suite.namespace}"
              containers: [{name: main, image: "${suite.image}"}]
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_ADMISSION_DENIED
      cause: MissingRuntimeClass
      holds: 2s
  - apply:
      - apiVersion: node.k8s.io/v1
        kind: RuntimeClass
        metadata: {name: "${suite.namespace}"}
        handler: runc
  - expect: {workload: Job/work, until: started, verdict: ok}
