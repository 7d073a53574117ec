# Nothing on the way to running is mistaken for a failure.
title: A healthy Job is ok, while it runs and once it has ended
tags: [core, rollup, pool]
steps:
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          suspend: true
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: "${suite.image}"}]

  # It begins on hold, so that a classifier which always says `ok` does not pass.
  - expect: {workload: Job/work, until: started, verdict: wait}
  - patch: {object: Job/work, merge: {spec: {suspend: false}}}
  - expect: {workload: Job/work, until: started, verdict: ok, grace: 5m, headline: Started, exit: 0, never: [stuck, unknown]}
  - finish: Job/work
  - expect: {workload: Job/work, until: started, verdict: ok, headline: Started, holds: 3s}
