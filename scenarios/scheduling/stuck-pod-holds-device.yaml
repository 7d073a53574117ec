# The driver is only a name here. The scheduler gives out its device, but no node can prepare it, so the pod
# that gets it is stuck, and the last remedy is to do without.
title: A device that a stuck pod holds is not worth waiting for
tags: [scheduling]
requires: [cluster-wide, kubernetes>=1.34]
steps:
  - apply:
      - apiVersion: resource.k8s.io/v1
        kind: DeviceClass
        metadata: {name: "${suite.namespace}"}
        spec:
          selectors: [{cel: {expression: "device.driver == '${suite.namespace}'"}}]
      - apiVersion: resource.k8s.io/v1
        kind: ResourceSlice
        metadata: {name: "${suite.namespace}"}
        spec:
          driver: "${suite.namespace}"
          nodeName: "${suite.node}"
          pool: {name: one, generation: 1, resourceSliceCount: 1}
          devices: [{name: gpu-0}]
      - apiVersion: resource.k8s.io/v1
        kind: ResourceClaimTemplate
        metadata: {name: gpu}
        spec:
          spec:
            devices:
              requests: [{name: gpu, exactly: {deviceClassName: "${suite.namespace}"}}]
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: holder}
        spec: &job
          template:
            spec:
              restartPolicy: Never
              resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]
              containers: [{name: main, image: "${suite.image}", resources: {claims: [{name: gpu}]}}]
  - expect: {workload: Job/holder, verdict: stuck, code: WORKLOAD_NODE_FAILED}
  - apply:
      - {apiVersion: batch/v1, kind: Job, metadata: {name: work}, spec: *job}
  - expect:
      workload: Job/work
      verdict: stuck
      code: WORKLOAD_UNSCHEDULABLE
      cause: HeldByStuckPod
      evidence: ["Job ${suite.namespace}/holder holds devices on node ${suite.node}"]
      holds: 1s
  - expect: {workload: Job/work, verdict: wait, cause: HeldByStartingPod, grace: 5m}
  - delete: Job/holder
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
