# The profile is a file that the node does not have.
title: The runtime cannot create a container whose seccomp profile is missing
tags: [config]
steps:
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: "${suite.image}"
                  securityContext: {seccompProfile: {type: Localhost, localhostProfile: absent.json}}
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_CONFIG_INVALID
      cause: CreateFailed
      holds: 2s
  - replace:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: "${suite.image}"}]
  - expect: {workload: Job/work, until: started, verdict: ok}
