# Each job fits the node alone, and the first will end by itself. Compare service-holds-room.
title: A running job holds the room
tags: [core, scheduling]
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
                - name: main
                  image: "${suite.image}"
                  resources: {requests: {memory: "${suite.memory:60%}"}}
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
                - name: main
                  image: "${suite.image}"
                  resources: {requests: {memory: "${suite.memory:60%}"}}
  - expect:
      workload: Job/work
      verdict: wait
      code: WORKLOAD_UNSCHEDULABLE
      cause: HeldByRunningJob
      headline: HeldByRunningJob
      exit: 0
      evidence: ["Job ${suite.namespace}/holder"]
      holds: 2s

  # A wait behind a healthy job has no time limit.
  - expect:
      workload: Job/work
      verdict: wait
      code: WORKLOAD_UNSCHEDULABLE
      cause: HeldByRunningJob
      later: "12h"
  - finish: Job/holder
  - expect: {workload: Job/work, until: started, verdict: ok, headline: Started}
