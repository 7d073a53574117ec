{{- if .Values.rehearse.enabled }}
# What `conformance rehearse` needs besides the doctor's role. It asks for no data and makes only dry runs,
# but RBAC cannot tell, so the holder can read every Secret and create pods.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: pending-conformance-rehearse}
rules:
  - apiGroups: [""]
    resources: [secrets, configmaps]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
{{- end }}
