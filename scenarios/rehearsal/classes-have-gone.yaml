# A claim that is deleted stays, unusable, until its last pod has gone.
title: A rehearsal finds a class, a claim and a node label that have gone
tags: [rehearsal]
requires: [cluster-wide]
steps:
  - node: {labels: {"${suite.resource}": fast}}
  - apply:
      - apiVersion: v1
        kind: PersistentVolume
        metadata: {name: "${suite.namespace}-1"}
        spec: &volume
          storageClassName: "${suite.namespace}"
          capacity: {storage: 1Mi}
          accessModes: [ReadWriteOnce]
          hostPath: {path: /tmp}
      - apiVersion: v1
        kind: PersistentVolume
        metadata: {name: "${suite.namespace}-2"}
        spec: *volume
  - apply: &references
      - apiVersion: scheduling.k8s.io/v1
        kind: PriorityClass
        metadata: {name: "${suite.namespace}"}
        value: 0
        preemptionPolicy: Never
      - {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: "${suite.namespace}"}, handler: runc}
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: data}
        spec:
          storageClassName: "${suite.namespace}"
          accessModes: [ReadWriteOnce]
          resources: {requests: {storage: 1Mi}}
  - apply:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: priority}
        spec:
          selector: {matchLabels: {app: priority}}
          template:
            metadata: {labels: {app: priority}}
            spec:
              priorityClassName: "${suite.namespace}"
              containers: [{name: main, image: "${suite.image}"}]
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: runtime}
        spec:
          selector: {matchLabels: {app: runtime}}
          template:
            metadata: {labels: {app: runtime}}
            spec:
              runtimeClassName: "${suite.namespace}"
              containers: [{name: main, image: "${suite.image}"}]
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: claim}
        spec:
          selector: {matchLabels: {app: claim}}
          template:
            metadata: {labels: {app: claim}}
            spec:
              volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
              containers: [{name: main, image: "${suite.image}"}]
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: label}
        spec:
          selector: {matchLabels: {app: label}}
          template:
            metadata: {labels: {app: label}}
            spec:
              nodeSelector: {"${suite.resource}": fast}
              containers: [{name: main, image: "${suite.image}"}]
  - expect: {until: started, verdict: ok}

  - delete: "PriorityClass/${suite.namespace}"
  - delete: "RuntimeClass/${suite.namespace}"
  - delete: {object: PersistentVolumeClaim/data, wait: false}
  - node: {labels: {"${suite.resource}": slow}}
  - rehearse:
      verdict: stuck
      findings:
        - {workload: Deployment/priority, code: WORKLOAD_ADMISSION_DENIED, cause: MissingPriorityClass}
        - {workload: Deployment/runtime, code: WORKLOAD_ADMISSION_DENIED, cause: MissingRuntimeClass}
        - {workload: Deployment/claim, code: WORKLOAD_UNSCHEDULABLE, cause: ClaimMissing}
        - {workload: Deployment/label, code: WORKLOAD_UNSCHEDULABLE, cause: NoNodeMatchesSelector}
  - evict: {}
  - expect: {workload: Deployment/priority, verdict: stuck, cause: MissingPriorityClass}
  - expect: {workload: Deployment/runtime, verdict: stuck, cause: MissingRuntimeClass}
  - expect: {workload: Deployment/claim, verdict: stuck, cause: ClaimMissing}
  - expect: {workload: Deployment/label, verdict: stuck, cause: NoNodeMatchesSelector}

  - assert: {object: PersistentVolumeClaim/data, absent: true}
  - apply: *references
  - node: {labels: {"${suite.resource}": fast}}
  # A change makes the controller try again at once.
  - patch: {object: Deployment/priority, merge: {metadata: {annotations: {retry: now}}}}
  - patch: {object: Deployment/runtime, merge: {metadata: {annotations: {retry: now}}}}
  - expect: {until: started, verdict: ok}
  - rehearse: {verdict: ok}
  - evict: {}
  - expect: {until: started, verdict: ok}
