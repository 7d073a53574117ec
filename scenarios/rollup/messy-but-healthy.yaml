# It has a failed Job, a completed pod, a Deployment at zero, a suspended CronJob, a pod that restarted
# once, a rollout under way and a queue of jobs.
title: A messy but healthy namespace raises no alarm
tags: [rollup]
steps:
  - node: {offers: {"${suite.resource}": 1}}
  - serve: {image: app, behaviour: held}
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: failed}
        spec:
          backoffLimit: 0
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: "${suite.image}", command: [/bin/sh, "-c", exit 1]}]
      - apiVersion: v1
        kind: Pod
        metadata: {name: completed}
        spec:
          restartPolicy: Never
          containers: [{name: main, image: "${suite.image}", command: [/bin/true]}]
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: idle}
        spec:
          replicas: 0
          selector: {matchLabels: {app: idle}}
          template:
            metadata: {labels: {app: idle}}
            spec:
              containers: [{name: main, image: "${suite.image}"}]
      - apiVersion: batch/v1
        kind: CronJob
        metadata: {name: nightly}
        spec:
          schedule: "0 0 * * *"
          suspend: true
          jobTemplate:
            spec:
              template:
                spec:
                  restartPolicy: Never
                  containers: [{name: main, image: "${suite.image}"}]
      - apiVersion: v1
        kind: Pod
        metadata: {name: restarted}
        spec:
          volumes: [{name: data, emptyDir: {}}]
          containers:
            - name: main
              image: "${suite.image}"
              command: [/bin/sh, "-c", "[ -e /data/ran ] && exec sleep 3600; touch /data/ran; exit 1"]
              volumeMounts: [{name: data, mountPath: /data}]
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers: [{name: main, image: "${suite.image}"}]
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: holder}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - {name: main, image: "${suite.image}", resources: {limits: {"${suite.resource}": 1}}}
  - expect: {until: started, verdict: ok, headline: Started}
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: queued}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - {name: main, image: "${suite.image}", resources: {limits: {"${suite.resource}": 1}}}
  - patch:
      object: Deployment/web
      merge:
        spec:
          template:
            spec:
              containers: [{name: main, image: "${suite.registry}/app:1"}]
  - expect:
      until: started
      verdict: wait
      causes: [HeldByRunningJob, PullingImage]
      headline: HeldByRunningJob
      exit: 0
      later: 10m
      grace: 5m
      holds: 3s
  - release: app
  - finish: Job/holder
  - expect: {until: started, verdict: ok, headline: Started}
