{{- define "pending-conformance.pod" -}}
# The image names its user, and OpenShift assigns another.
securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
{{- end }}

{{- define "pending-conformance.container" -}}
{{- $repository := required "Set image.repository to where you pushed the image of deploy/Dockerfile." .Values.image.repository -}}
image: {{ printf "%s:%s" $repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
{{- end }}
