# What doctor, snapshot, fit, wait and watch read. Bind it to whoever runs them:
#   kubectl create clusterrolebinding NAME --clusterrole pending-conformance-doctor --user USER
# A RoleBinding in one namespace works too, and loses only the answers that need nodes or others' pods.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: pending-conformance-doctor}
rules:
  - apiGroups: [""]
    resources: [pods, nodes, events, resourcequotas, limitranges, persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets, daemonsets]
    verbs: [list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [list, watch]
  # To tell an empty namespace from a misspelt one.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
