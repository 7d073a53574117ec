# A running pod never misses them.
title: A rehearsal finds a Secret, a ConfigMap and a ServiceAccount that have gone
tags: [rehearsal]
steps:
  - apply: &references
      - {apiVersion: v1, kind: Secret, metadata: {name: login}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}
  - apply:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: secret}
        spec:
          selector: {matchLabels: {app: secret}}
          template:
            metadata: {labels: {app: secret}}
            spec:
              containers: [{name: main, image: "${suite.image}", envFrom: [{secretRef: {name: login}}]}]
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: config}
        spec:
          selector: {matchLabels: {app: config}}
          template:
            metadata: {labels: {app: config}}
            spec:
              volumes: [{name: settings, configMap: {name: settings}}]
              containers:
                - {name: main, image: "${suite.image}", volumeMounts: [{name: settings, mountPath: /settings}]}
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: account}
        spec:
          selector: {matchLabels: {app: account}}
          template:
            metadata: {labels: {app: account}}
            spec:
              serviceAccountName: robot
              containers: [{name: main, image: "${suite.image}"}]
  - expect: {until: started, verdict: ok}

  - delete: Secret/login
  - delete: ConfigMap/settings
  - delete: ServiceAccount/robot
  - rehearse:
      verdict: stuck
      findings:
        - {workload: Deployment/secret, code: WORKLOAD_CONFIG_INVALID, cause: MissingSecret}
        - {workload: Deployment/config, code: WORKLOAD_VOLUME_FAILED, cause: MissingConfigMap}
        - {workload: Deployment/account, code: WORKLOAD_ADMISSION_DENIED, cause: MissingServiceAccount}
  - evict: {}
  - expect: {workload: Deployment/secret, verdict: stuck, cause: MissingSecret}
  - expect: {workload: Deployment/config, verdict: stuck, cause: MissingConfigMap}
  - expect: {workload: Deployment/account, verdict: stuck, cause: MissingServiceAccount}

  - apply: *references
  # A change makes the controller try again at once.
  - patch: {object: Deployment/account, merge: {metadata: {annotations: {retry: now}}}}
  - expect: {until: started, verdict: ok}
  - rehearse: {verdict: ok}
  - evict: {}
  - expect: {until: started, verdict: ok}
