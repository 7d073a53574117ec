# An account for `conformance run --cluster existing` and `conformance sweep`. Apply doctor.yaml too.
# The suite makes its own namespaces, so RBAC can only grant these writes everywhere, and the fence confines them.
# That needs Kubernetes 1.30. If the cluster refuses the fence, remove the rest with `kubectl delete -f`.
---
# The fence makes the API server refuse any write by the suite's account to what is not the suite's.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: pending-conformance-fence}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: ["*"]}
  matchConditions:
    - name: is-the-suite
      expression: request.userInfo.username == 'system:serviceaccount:pending-conformance:suite'
    # RBAC alone decides whether it may change nodes, or ask what it may do.
    - name: has-an-owner
      expression: >-
        !(request.resource.resource in ['nodes', 'csinodes']) && request.resource.group != 'authorization.k8s.io'
    # `run --dry-run` and `conformance profile` make no namespace, so they try their pods in one that exists.
    - name: is-no-trial
      expression: >-
        !(request.?dryRun.orValue(false) && request.operation == 'CREATE' && request.resource.resource != 'namespaces')
  variables:
    - name: isNamespace
      expression: request.resource.resource == 'namespaces'
    - name: isInNamespace
      expression: "!variables.isNamespace && has(request.namespace) && request.namespace != ''"
    - name: owner
      expression: >-
        variables.isInNamespace ? dyn(namespaceObject) : request.operation == 'CREATE' ? object : oldObject
  validations:
    - expression: >-
        has(variables.owner.metadata.labels) && 'conformance.test/run' in variables.owner.metadata.labels
        && (!variables.isNamespace && !variables.isInNamespace || variables.owner.metadata.name.startsWith('conformance-'))
      message: The suite may write only to its own objects and namespaces.
    - expression: >-
        !variables.isNamespace || request.operation == 'DELETE'
        || object.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue('') == 'restricted'
        || authorizer.group('').resource('nodes').check('patch').allowed()
      message: Without the disruptive role, the suite's namespaces must enforce the restricted level.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: pending-conformance-fence}
spec: {policyName: pending-conformance-fence, validationActions: [Deny]}
---
apiVersion: v1
kind: Namespace
metadata:
  name: pending-conformance
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: suite, namespace: pending-conformance}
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
subjects: [{kind: ServiceAccount, name: suite, namespace: pending-conformance}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: pending-conformance-suite}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pending-conformance-suite}
subjects: [{kind: ServiceAccount, name: suite, namespace: pending-conformance}]
