{{- with .Values.watcher }}
{{- if and (or .prometheusOperator.enabled .dashboard.enabled) (not .enabled) }}
{{- fail "The alerts and the dashboard need the watcher. Set watcher.enabled=true." }}
{{- end }}
{{- if .prometheusOperator.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: pending-conformance-watcher
  namespace: {{ quote $.Release.Namespace }}
  labels: {{ toJson .prometheusOperator.labels }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: pending-conformance-watcher}
  # Or the watcher's namespace would replace the workload's.
  endpoints: [{port: metrics, honorLabels: true}]
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: pending-conformance
  namespace: {{ quote $.Release.Namespace }}
  labels: {{ toJson .prometheusOperator.labels }}
spec:
  {{- $.Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: pending-conformance-dashboard
  namespace: {{ quote $.Release.Namespace }}
  labels: {{ toJson .dashboard.labels }}
data:
  pending-conformance.json: {{ $.Files.Get "files/dashboard.json" | toJson }}
{{- end }}
{{- end }}
