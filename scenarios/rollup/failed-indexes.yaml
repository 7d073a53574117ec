# Judged an hour later, so that neither the grace nor the Job's back-off excuses the pods that are missing.
title: Indexes that have failed for good are not pods that have yet to start
tags: [rollup]
steps:
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          completionMode: Indexed
          completions: 3
          parallelism: 3
          backoffLimitPerIndex: 0
          template:
            spec:
              restartPolicy: Never
              terminationGracePeriodSeconds: 1
              containers:
                - name: main
                  image: "${suite.image}"
                  command: [/bin/sh, "-c", "[ $JOB_COMPLETION_INDEX = 2 ] && while :; do sleep 1; done"]
  - assert: {object: Job/work, matches: {status: {failedIndexes: "0,1", ready: 1}}}
  - expect: {workload: Job/work, until: started, verdict: ok, later: 1h}
