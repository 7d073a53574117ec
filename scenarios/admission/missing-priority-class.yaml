# A DaemonSet has no condition for this, only an event.
title: A missing PriorityClass keeps a DaemonSet from having any pod
tags: [admission]
requires: [cluster-wide]
steps:
  - apply:
      - apiVersion: apps/v1
        kind: DaemonSet
        metadata: {name: agent}
        spec:
          selector: {matchLabels: {app: agent}}
          template:
            metadata: {labels: {app: agent}}
            spec:
              priorityClassName: "${suite.namespace}"
              nodeSelector: {kubernetes.io/hostname: "${suite.node}"}
              containers: [{name: main, image: "${suite.image}"}]
  - expect:
      workload: DaemonSet/agent
      verdict: stuck
      code: WORKLOAD_ADMISSION_DENIED
      cause: MissingPriorityClass
      holds: 2s
  - apply:
      - apiVersion: scheduling.k8s.io/v1
        kind: PriorityClass
        metadata: {name: "${suite.namespace}"}
        value: 0
        preemptionPolicy: Never
  - expect: {workload: DaemonSet/agent, until: started, verdict: ok}
