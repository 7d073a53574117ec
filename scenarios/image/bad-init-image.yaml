# The main container says only "PodInitializing", which looks like progress.
title: A bad image in an init container is a pull failure
tags: [core, image]
steps:
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              initContainers: [{name: setup, image: "${suite.missingImage}", command: [/bin/true]}]
              containers: [{name: main, image: "${suite.image}"}]
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_IMAGE_PULL_FAILED
      cause: ImageNotFound
      headline: StuckJobPod
      evidence: [Container setup]
      holds: 2s
  - replace:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              initContainers: [{name: setup, image: "${suite.image}", command: [/bin/true]}]
              containers: [{name: main, image: "${suite.image}"}]
  - expect: {workload: Job/work, until: started, verdict: ok}
