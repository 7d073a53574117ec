# Raising the level only warns of the pods that are there.
title: A rehearsal finds a template that its namespace's Pod Security level now refuses
tags: [rehearsal]
requires: [cluster-wide]
steps:
  - apply:
      - apiVersion: v1
        kind: Namespace
        metadata: {name: "${suite.namespace}", labels: {pod-security.kubernetes.io/enforce: baseline}}
  - apply:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers:
                - {name: main, image: "${suite.image}", securityContext: {allowPrivilegeEscalation: true}}
  - expect: {until: started, verdict: ok}

  - apply:
      - apiVersion: v1
        kind: Namespace
        metadata: {name: "${suite.namespace}", labels: {pod-security.kubernetes.io/enforce: restricted}}
  - rehearse:
      verdict: stuck
      findings:
        - {workload: Deployment/web, code: WORKLOAD_ADMISSION_DENIED, cause: PodSecurity}
  - evict: {}
  - expect: {workload: Deployment/web, verdict: stuck, cause: PodSecurity}

  - apply:
      - apiVersion: v1
        kind: Namespace
        metadata: {name: "${suite.namespace}", labels: {pod-security.kubernetes.io/enforce: baseline}}
  # A change makes the controller try again at once.
  - patch: {object: Deployment/web, merge: {metadata: {annotations: {retry: now}}}}
  - expect: {until: started, verdict: ok}
  - rehearse: {verdict: ok}
  - evict: {}
  - expect: {until: started, verdict: ok}
