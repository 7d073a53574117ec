{{- if .Values.suite.enabled }}
# An account for `conformance run --cluster existing` and `conformance sweep`.
# The suite makes its own namespaces, so RBAC can only grant these writes everywhere. fence.yaml confines them.
apiVersion: v1
kind: ServiceAccount
metadata: {name: suite, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: pending-conformance}
description: The suite's pods never preempt, and give way to ordinary pods.
# Any lower, and cluster-autoscaler would remove a node from under them.
value: -10
preemptionPolicy: Never
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: pending-conformance-suite}
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [create, list, patch, delete]
  - apiGroups: [""]
    resources: [pods, services, persistentvolumeclaims]
    verbs: [create, get, patch, delete]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [create, get, patch, delete]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets, daemonsets]
    verbs: [create, get, patch, delete]
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [create, get, patch]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create, patch]
  - apiGroups: [""]
    resources: [secrets, serviceaccounts, limitranges]
    verbs: [create]
  # service-and-dns lets its own pods through a default-deny.
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [create]
  # A new namespace takes pods once these two exist.
  - apiGroups: [""]
    resources: [serviceaccounts, configmaps]
    resourceNames: [default, kube-root-ca.crt]
    verbs: [get]
  # With --registry-address, this pod prints the shell that the registry builds its images from.
  - apiGroups: [""]
    resources: [pods/log]
    resourceNames: [conformance-trial]
    verbs: [get]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list]
  # The platform scenarios run once for each of these.
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list]
  # To learn where each policy holds, and what it wants of a pod.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings, validatingwebhookconfigurations]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: pending-conformance-suite-reads}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pending-conformance-doctor}
subjects: [{kind: ServiceAccount, name: suite, namespace: {{ quote .Release.Namespace }}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: pending-conformance-suite}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pending-conformance-suite}
subjects: [{kind: ServiceAccount, name: suite, namespace: {{ quote .Release.Namespace }}}]
{{- end }}
