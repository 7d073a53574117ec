# Each remedy uncovers the next obstacle. The driver is only a name, so the last one is to do without.
title: A device claim needs its template, its class and enough devices that suit it
tags: [scheduling]
requires: [cluster-wide, kubernetes>=1.34]
steps:
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          template:
            spec:
              restartPolicy: Never
              resourceClaims: [{name: gpus, resourceClaimTemplateName: gpus}]
              containers: [{name: main, image: "${suite.image}", resources: {claims: [{name: gpus}]}}]
  - expect: {workload: Job/work, verdict: stuck, code: WORKLOAD_UNSCHEDULABLE, cause: DeviceClaimMissing}
  - apply:
      - apiVersion: resource.k8s.io/v1
        kind: ResourceClaimTemplate
        metadata: {name: gpus}
        spec:
          spec:
            devices:
              requests: [{name: gpus, exactly: {deviceClassName: "${suite.namespace}", count: 2}}]
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_UNSCHEDULABLE
      cause: DeviceClassMissing
      conditions: [{type: PodScheduled, status: "False"}]
  - apply:
      - apiVersion: resource.k8s.io/v1
        kind: DeviceClass
        metadata: {name: "${suite.namespace}"}
        spec:
          selectors:
            - cel: {expression: "device.driver == '${suite.namespace}'"}
            - cel: {expression: "device.attributes['${suite.namespace}'].model == 'large'"}
      - apiVersion: resource.k8s.io/v1
        kind: ResourceSlice
        metadata: {name: "${suite.namespace}"}
        spec:
          driver: "${suite.namespace}"
          nodeName: "${suite.node}"
          pool: {name: one, generation: 1, resourceSliceCount: 1}
          devices:
            - {name: gpu-0, attributes: {model: {string: large}}}
            - {name: gpu-1, attributes: {model: {string: small}}}
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_UNSCHEDULABLE
      cause: RequestsExceedEveryNode
      evidence: [has 1 that may suit it]
      holds: 1s
  - patch:
      object: "ResourceSlice/${suite.namespace}"
      merge:
        spec:
          devices:
            - {name: gpu-0, attributes: {model: {string: large}}}
            - {name: gpu-1, attributes: {model: {string: large}}}
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_NODE_FAILED
      conditions: [{type: PodScheduled, status: "True"}]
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
