# A finalizer keeps this wedged pod in the API after its deletion.
title: A pod that is being deleted gets no finding
tags: [core, rollup]
steps:
  - apply:
      - apiVersion: v1
        kind: Pod
        metadata: {name: work, finalizers: [conformance.test/keep]}
        spec:
          containers: [{name: main, image: "${suite.missingImage}"}]
  - expect: {workload: Pod/work, verdict: stuck, code: WORKLOAD_IMAGE_PULL_FAILED}
  - delete: {object: Pod/work, wait: false}
  - expect: {until: started, verdict: ok, causes: [], headline: Started, exit: 0, holds: 2s, allowEmpty: true}

  # It is still there, and asked about by name it has not started.
  - expect: {workload: Pod/work, verdict: unknown, causes: []}
  - patch: {object: Pod/work, merge: {metadata: {finalizers: null}}}
