# Its pod has a node and is Pending. A tool that counts it as running tells people to wait for ever.
title: A Job whose image does not exist is stuck, and is no running job
tags: [core, image, pool]
steps:
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: "${suite.missingImage}"}]

  # The cause is known at once. Only the verdict waits for the grace.
  - expect:
      workload: Job/work
      until: started
      verdict: wait
      code: WORKLOAD_IMAGE_PULL_FAILED
      cause: ImageNotFound
      grace: 5m
      headline: Waiting
      exit: 0
      never: [running job, HeldByRunningJob]
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_IMAGE_PULL_FAILED
      cause: ImageNotFound
      headline: StuckJobPod
      exit: 2
      conditions: [{type: PodScheduled, status: "True"}]
      never: [running job, HeldByRunningJob]
      holds: 2s

  # With an image that exists, it starts.
  - replace:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: "${suite.image}"}]
  - expect: {workload: Job/work, until: started, verdict: ok, headline: Started, never: [running job, HeldByRunningJob]}
