# Its first run comes after 2 s, and not at the next full minute. Until then it is idle, which is ok.
title: A CronJob answers for its Job's pod
tags: [slow, rollup]
steps:
  - apply:
      - apiVersion: batch/v1
        kind: CronJob
        metadata: {name: report}
        spec:
          schedule: "@every 2s"
          concurrencyPolicy: Forbid
          jobTemplate:
            spec:
              template:
                spec:
                  restartPolicy: Never
                  containers: [{name: main, image: "${suite.registry}/app:1"}]
  - expect:
      workload: CronJob/report
      verdict: stuck
      code: WORKLOAD_IMAGE_PULL_FAILED
      cause: ImageNotFound
      headline: StuckJobPod
      within: 120s
      holds: 1s
  - serve: {image: app}
  - expect: {workload: CronJob/report, until: started, verdict: ok}
