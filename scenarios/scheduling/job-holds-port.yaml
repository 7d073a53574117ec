# The same message as in service-holds-port.
title: A host port that a running job holds will come free
tags: [scheduling]
requires: [disruption]
steps:
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: holder}
        spec:
          template:
            spec:
              restartPolicy: Never
              nodeSelector: {kubernetes.io/hostname: "${suite.node}"}
              containers:
                - {name: main, image: "${suite.image}", ports: [{containerPort: 80, hostPort: 31872}]}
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
              containers:
                - {name: main, image: "${suite.image}", ports: [{containerPort: 80, hostPort: 31872}]}
  - expect:
      workload: Job/work
      verdict: wait
      code: WORKLOAD_UNSCHEDULABLE
      cause: HostPortInUse
      holds: 2s
  - finish: Job/holder
  - expect: {workload: Job/work, until: started, verdict: ok}
