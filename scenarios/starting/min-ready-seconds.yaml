# The delay is far longer than the scenario, which ends by taking it away.
title: A StatefulSet that waits out its minReadySeconds is on its way
tags: [starting]
steps:
  - apply:
      - apiVersion: apps/v1
        kind: StatefulSet
        metadata: {name: db}
        spec:
          replicas: 2
          minReadySeconds: 3600
          selector: {matchLabels: {app: db}}
          template:
            metadata: {labels: {app: db}}
            spec:
              containers: [{name: main, image: "${suite.image}"}]
  - expect:
      workload: StatefulSet/db
      verdict: wait
      code: WORKLOAD_STARTING
      cause: AwaitingEarlierPod
      evidence: [minReadySeconds]

  # Were the next pod still missing long after that, the delay would no longer explain it.
  - expect: {workload: StatefulSet/db, verdict: unknown, code: WORKLOAD_STARTING, later: 2h}
  - patch: {object: StatefulSet/db, merge: {spec: {minReadySeconds: 0}}}
  - expect: {workload: StatefulSet/db, until: started, verdict: ok}
