title: A load balancer has five minutes to get an address
tags: [resource]
requires: [throwaway-cluster]
steps:
  - apply:
      - apiVersion: v1
        kind: Service
        metadata: {name: web}
        spec:
          type: LoadBalancer
          allocateLoadBalancerNodePorts: false
          ports: [{port: 80}]
  - expect: {workload: Service/web, verdict: wait, cause: NoAddress}
  - expect: {workload: Service/web, later: 6m, verdict: stuck, code: RESOURCE_NOT_READY, cause: NoAddress}
  - patch: {object: Service/web, merge: {spec: {type: ClusterIP}}}
  - expect: {workload: Service/web, verdict: ok}
