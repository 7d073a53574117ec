title: A Service whose target port no pod names is stuck
tags: [resource]
steps:
  - apply:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          replicas: 1
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers: [{name: main, image: "${suite.image}", ports: [{name: http, containerPort: 8080}]}]
      - apiVersion: v1
        kind: Service
        metadata: {name: web}
        spec: {selector: {app: web}, ports: [{port: 80, targetPort: https}]}
  - expect: {workload: Service/web, verdict: stuck, code: RESOURCE_NOT_READY, cause: TargetPortNotNamed, evidence: [https]}
  - patch: {object: Service/web, merge: {spec: {ports: [{port: 80, targetPort: http}]}}}
  - expect: {workload: Service/web, verdict: ok}
