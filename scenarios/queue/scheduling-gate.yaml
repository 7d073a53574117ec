# The scheduler never sees the pod, which is not the same as there being no scheduler.
title: A scheduling gate is a deliberate hold
tags: [queue]
steps:
  - apply:
      - apiVersion: v1
        kind: Pod
        metadata: {name: work}
        spec:
          schedulingGates: [{name: conformance.test/approval}]
          containers: [{name: main, image: "${suite.image}"}]
  - expect:
      workload: Pod/work
      verdict: wait
      code: WORKLOAD_QUEUED
      cause: SchedulingGated
      later: "48h"
      conditions: [{type: PodScheduled, status: "False", reason: SchedulingGated}]
      holds: 2s
  - patch: {object: Pod/work, merge: {spec: {schedulingGates: null}}}
  - expect: {workload: Pod/work, until: started, verdict: ok}
