title: An autoscaler whose target is missing is stuck
tags: [resource]
requires: [throwaway-cluster]
steps:
  - apply:
      - apiVersion: autoscaling/v2
        kind: HorizontalPodAutoscaler
        metadata: {name: web}
        spec:
          scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
          maxReplicas: 1
  - expect: {workload: hpa/web, verdict: stuck, code: RESOURCE_NOT_READY, cause: ScaleTargetMissing, holds: 1s}
  - apply:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          replicas: 0
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers: [{name: main, image: "${suite.image}", ports: [{name: http, containerPort: 8080}]}]
  - expect: {workload: hpa/web, verdict: ok}
