{{- if .Values.suite.enabled }}
{{- if semverCompare "<1.30.0-0" .Capabilities.KubeVersion.Version }}
{{- fail (printf "The suite's account needs Kubernetes 1.30 for the policy that confines it, and this is %s. Set suite.enabled=false, and run the suite with your own credentials." .Capabilities.KubeVersion.Version) }}
{{- end }}
{{- /*
Helm makes the roles before the fence, and keeps them if the cluster then refuses it.
So a hook first tries a copy, and a refusal stops the install before anything is granted.
*/}}
{{- $hook := dict "helm.sh/hook" "pre-install,pre-upgrade,pre-rollback" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded,hook-failed" }}
{{- range $name, $annotations := dict "pending-conformance-fence" (dict) "pending-conformance-fence-trial" $hook }}
---
# The fence makes the API server refuse any write by the suite's account to what is not the suite's.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  annotations: {{ toJson $annotations }}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: ["*"]}
  matchConditions:
    - name: is-the-suite
      expression: request.userInfo.username == 'system:serviceaccount:{{ $.Release.Namespace }}:suite'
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
metadata:
  name: {{ $name }}
  annotations: {{ toJson $annotations }}
spec: {policyName: {{ $name }}, validationActions: [Deny]}
{{- end }}
{{- end }}
