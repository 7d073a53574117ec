# No controller takes a load balancer of this class, so no cloud makes one.
title: A load balancer has five minutes to get an address
tags: [resource]
steps:
  - apply:
      - apiVersion: v1
        kind: Service
        metadata: {name: web}
        spec:
          type: LoadBalancer
          loadBalancerClass: conformance.test/none
          allocateLoadBalancerNodePorts: false
          ports: [{port: 80}]
  - expect: {workload: Service/web, verdict: wait, cause: NoAddress}
  - expect: {workload: Service/web, later: 6m, verdict: stuck, code: RESOURCE_NOT_READY, cause: NoAddress}
  - patch: {object: Service/web, merge: {spec: {type: ClusterIP}}}
  - expect: {workload: Service/web, verdict: ok}
