# The pod stays Pending, where a crashing main container makes it Running.
title: An init container that keeps failing is a crash loop
tags: [crashing]
steps:
  - apply:
      - apiVersion: v1
        kind: Pod
        metadata: {name: work}
        spec:
          initContainers: [{name: setup, image: "${suite.image}", command: [/bin/sh, "-c", exit 1]}]
          containers: [{name: main, image: "${suite.image}"}]
  - expect: {workload: Pod/work, verdict: stuck, code: WORKLOAD_CRASHING, cause: CrashLoop, holds: 2s}
  - replace:
      - apiVersion: v1
        kind: Pod
        metadata: {name: work}
        spec:
          containers: [{name: main, image: "${suite.image}"}]
  - expect: {workload: Pod/work, until: started, verdict: ok}
