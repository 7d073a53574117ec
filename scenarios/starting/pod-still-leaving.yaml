# This one ignores SIGTERM, and so uses its whole grace period.
title: A StatefulSet's pod is replaced only once it has gone
tags: [slow, starting]
steps:
  - apply:
      - apiVersion: apps/v1
        kind: StatefulSet
        metadata: {name: db}
        spec:
          selector: {matchLabels: {app: db}}
          template:
            metadata: {labels: {app: db}}
            spec:
              terminationGracePeriodSeconds: 20
              containers:
                - name: main
                  image: "${suite.image}"
                  command: [/bin/sh, "-c", "trap \"\" TERM; while :; do sleep 1; done"]
  - expect: {workload: StatefulSet/db, until: started, verdict: ok}
  - delete: {object: Pod/db-0, wait: false}
  - expect: {workload: StatefulSet/db, verdict: wait, code: WORKLOAD_STARTING, cause: AwaitingTermination}

  # Had it stayed past its deadline, waiting would not help.
  - expect:
      workload: StatefulSet/db
      verdict: stuck
      code: WORKLOAD_STARTING
      cause: AwaitingTermination
      later: 2m
  - expect: {workload: StatefulSet/db, until: started, verdict: ok}
