title: An Ingress whose Service is missing is stuck
tags: [resource]
requires: [throwaway-cluster]
steps:
  - apply:
      - apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata: {name: web}
        spec:
          defaultBackend: {service: {name: web, port: {number: 80}}}
  - expect: {workload: Ingress/web, verdict: stuck, code: RESOURCE_NOT_READY, cause: BackendMissing, holds: 1s}
  - apply:
      - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
  - expect: {workload: Ingress/web, verdict: ok}
