# The same message as in anti-affinity-to-service.
title: A pod that must keep away from a running job can wait
tags: [scheduling]
steps:
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: holder}
        spec:
          template:
            metadata: {labels: {app: batch}}
            spec:
              restartPolicy: Never
              nodeSelector: {kubernetes.io/hostname: "${suite.node}"}
              containers: [{name: main, image: "${suite.image}"}]
  - expect: {workload: Job/holder, until: started, verdict: ok}
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              nodeSelector: {kubernetes.io/hostname: "${suite.node}"}
              affinity:
                podAntiAffinity:
                  requiredDuringSchedulingIgnoredDuringExecution:
                    - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: batch}}}
              containers: [{name: main, image: "${suite.image}"}]
  - expect: {workload: Job/work, verdict: wait, code: WORKLOAD_UNSCHEDULABLE, cause: PodAffinity, holds: 2s}
  - finish: Job/holder
  - expect: {workload: Job/work, until: started, verdict: ok}
