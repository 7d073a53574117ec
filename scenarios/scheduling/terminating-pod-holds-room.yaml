# This one ignores SIGTERM, and so uses its whole grace period.
title: A pod that is shutting down holds its room until it has gone
tags: [slow, scheduling]
steps:
  - node: {offers: {"${suite.resource}": 1}}
  - apply:
      - apiVersion: v1
        kind: Pod
        metadata: {name: holder}
        spec:
          terminationGracePeriodSeconds: 20
          containers:
            - name: main
              image: "${suite.image}"
              command: [/bin/sh, "-c", "trap \"\" TERM; while :; do sleep 1; done"]
              resources: {limits: {"${suite.resource}": 1}}
  - expect: {workload: Pod/holder, until: started, verdict: ok}
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - {name: main, image: "${suite.image}", resources: {limits: {"${suite.resource}": 1}}}
  - expect: {workload: Job/work, verdict: stuck, code: WORKLOAD_UNSCHEDULABLE, cause: HeldByServices}
  - delete: {object: Pod/holder, wait: false}
  - expect: {workload: Job/work, verdict: wait, code: WORKLOAD_UNSCHEDULABLE, cause: HeldByTerminatingPod}

  # Had it stayed past its deadline, waiting would not help.
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_UNSCHEDULABLE
      cause: HeldByTerminatingPod
      later: 1m
  - expect: {workload: Job/work, until: started, verdict: ok, within: 2m}
