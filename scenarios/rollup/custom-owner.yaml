# The classifier knows the owner only by the reference. Its kind is not served, so nothing collects the pod.
title: A custom resource answers for the pod that it owns
tags: [rollup]
steps:
  - apply:
      - apiVersion: v1
        kind: Pod
        metadata:
          name: work
          ownerReferences:
            - apiVersion: conformance.test/v1
              kind: Notebook
              name: lab
              uid: "00000000-0000-0000-0000-000000000001"
              controller: true
        spec:
          containers: [{name: main, image: "${suite.registry}/app:1"}]
  - expect:
      workload: Notebook/lab
      verdict: stuck
      code: WORKLOAD_IMAGE_PULL_FAILED
      cause: ImageNotFound
      headline: StuckWorkload
      holds: 2s
  - serve: {image: app}
  - expect: {workload: Notebook/lab, until: started, verdict: ok}
