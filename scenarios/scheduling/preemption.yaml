# The victim ignores SIGTERM, so the preemption takes a while. Only our own pod holds this resource.
title: A pod for which room is being made can wait
tags: [slow, scheduling]
requires: [cluster-wide]
steps:
  - node: {offers: {"${suite.resource}": 1}}
  - apply:
      - apiVersion: scheduling.k8s.io/v1
        kind: PriorityClass
        metadata: {name: "${suite.namespace}"}
        value: 10
      - apiVersion: v1
        kind: Pod
        metadata: {name: victim}
        spec:
          terminationGracePeriodSeconds: 20
          containers:
            - name: main
              image: "${suite.image}"
              command: [/bin/sh, "-c", "trap \"\" TERM; while :; do sleep 1; done"]
              resources: {limits: {"${suite.resource}": 1}}
  - expect: {workload: Pod/victim, until: started, verdict: ok}
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              priorityClassName: "${suite.namespace}"
              containers:
                - {name: main, image: "${suite.image}", resources: {limits: {"${suite.resource}": 1}}}
  - expect:
      workload: Job/work
      verdict: wait
      code: WORKLOAD_UNSCHEDULABLE
      cause: PreemptionInProgress
      evidence: ["Pod ${suite.namespace}/victim"]
  - expect: {workload: Job/work, until: started, verdict: ok, within: 2m}
