title: A Service whose selector matches no pod is stuck, unless its workload is scaled to zero
tags: [resource]
steps:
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
      - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: wbe}, ports: [{port: 80}]}}
  - expect:
      workload: Service/web
      verdict: stuck
      code: RESOURCE_NOT_READY
      cause: SelectsNoPod
      evidence: [app=wbe]
      holds: 1s
  - patch: {object: Service/web, merge: {spec: {selector: {app: web}}}}
  - expect: {verdict: ok}
