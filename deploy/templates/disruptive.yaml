{{- if .Values.suite.disruptive }}
{{- if not .Values.suite.enabled }}
{{- fail "suite.disruptive needs the suite's account. Set suite.enabled=true." }}
{{- end }}
# What --allow-disruptive needs besides. Remove a rule, and the scenarios that need it are `unsupported`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: pending-conformance-disruptive}
rules:
  - apiGroups: [""]
    resources: [nodes, nodes/status]
    verbs: [patch]
  - apiGroups: [storage.k8s.io]
    resources: [csinodes]
    verbs: [get, patch]
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [create, delete]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [create, delete]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [create, list, delete]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceslices, resourceclaimtemplates]
    verbs: [create, get, patch, delete]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [create, get, list, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: pending-conformance-disruptive}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pending-conformance-disruptive}
subjects: [{kind: ServiceAccount, name: suite, namespace: {{ quote .Release.Namespace }}}]
{{- end }}
