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
  # Operators' workloads, which are read wherever they are served.
  - apiGroups: [ray.io]
    resources: [rayclusters, rayjobs]
    verbs: [list, watch]
  - apiGroups: [argoproj.io]
    resources: [workflows]
    verbs: [list, watch]
  - apiGroups: [tekton.dev]
    resources: [pipelineruns, taskruns]
    verbs: [list, watch]
  - apiGroups: [batch.volcano.sh]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets]
    verbs: [list, watch]
  # Queues, gangs, devices and new nodes, which are read only while something waits for them.
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads, localqueues, clusterqueues, cohorts, resourceflavors]
    verbs: [list, watch]
  - apiGroups: [scheduling.volcano.sh, scheduling.run.ai]
    resources: [podgroups, queues]
    verbs: [list, watch]
  - apiGroups: [scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [podgroups, workloads]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaimtemplates, resourceslices, deviceclasses]
    verbs: [list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims]
    verbs: [list, watch]
  # To see that one which a message calls missing exists by now. `get` on configmaps and secrets does the
  # same for those, but would let the holder read their data.
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get]
  # For a namespaceSelector, and to tell an empty namespace from a misspelt one.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  # For fit: whether an autoscaler may add a node.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [list]
