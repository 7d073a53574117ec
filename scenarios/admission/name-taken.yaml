# The pod lacks the StatefulSet's labels, so it is not adopted.
title: A StatefulSet cannot make its pod while another pod has the name
tags: [admission]
steps:
  - apply:
      - apiVersion: v1
        kind: Pod
        metadata: {name: db-0}
        spec:
          containers: [{name: main, image: "${suite.image}"}]
      - apiVersion: apps/v1
        kind: StatefulSet
        metadata: {name: db}
        spec:
          selector: {matchLabels: {app: db}}
          template:
            metadata: {labels: {app: db}}
            spec:
              containers: [{name: main, image: "${suite.image}"}]
  - expect:
      workload: StatefulSet/db
      verdict: stuck
      code: WORKLOAD_ADMISSION_DENIED
      cause: NameTaken
      evidence: [db-0]
      holds: 1s
  - delete: Pod/db-0
  - expect: {workload: StatefulSet/db, until: started, verdict: ok}
