{{- if .Values.watcher.enabled }}
apiVersion: v1
kind: ServiceAccount
metadata: {name: pending-conformance-watcher, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: pending-conformance-watcher}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pending-conformance-doctor}
subjects: [{kind: ServiceAccount, name: pending-conformance-watcher, namespace: {{ quote .Release.Namespace }}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: pending-conformance-watcher, namespace: {{ quote .Release.Namespace }}}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: pending-conformance-watcher}
  template:
    metadata:
      labels: {app.kubernetes.io/name: pending-conformance-watcher}
      annotations: {{ toJson .Values.watcher.podAnnotations }}
    spec:
      serviceAccountName: pending-conformance-watcher
      {{- include "pending-conformance.pod" . | nindent 6 }}
      volumes: [{name: tmp, emptyDir: {}}]
      containers:
        - name: watcher
          {{- include "pending-conformance.container" . | nindent 10 }}
          args: {{ concat (list "watch" "-A" (printf "--metrics=%s:9464" .Values.watcher.host)) .Values.watcher.extraArgs | toJson }}
          ports: [{name: metrics, containerPort: 9464}]
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          # Ten minutes: a restart frees a hung watcher, but loses the last answers during an outage.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 60
            timeoutSeconds: 10
            failureThreshold: 10
          resources: {{ toJson .Values.watcher.resources }}
          volumeMounts: [{name: tmp, mountPath: /tmp}]
---
apiVersion: v1
kind: Service
metadata:
  name: pending-conformance-watcher
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/name: pending-conformance-watcher}
spec:
  selector: {app.kubernetes.io/name: pending-conformance-watcher}
  # A watcher that is not ready must still be scraped, to say so.
  publishNotReadyAddresses: true
  ports: [{name: metrics, port: 9464, targetPort: metrics}]
{{- end }}
