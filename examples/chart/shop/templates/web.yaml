apiVersion: v1
kind: Service
metadata: {name: {{ .Release.Name }}-web}
spec:
  selector: {app: {{ .Release.Name }}-web}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}-web}
spec:
  replicas: {{ .Values.web.replicas }}
  {{- $labels := dict "app" (print .Release.Name "-web") "track" (tpl .Values.web.track .) }}
  selector: {matchLabels: {{ toJson $labels }}}
  template:
    metadata: {labels: {{ toJson $labels }}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: web
          {{- if .Values.web.tag }}
          image: {{ regexReplaceAll ":[^:/]+$" .Values.image (print ":" .Values.web.tag) | quote }}
          {{- else }}
          image: {{ .Values.image | quote }}
          {{- end }}
          command: [/bin/sh, -c, {{ print .Values.web.prepare " && exec busybox httpd -f -p 8080 -h /srv" | quote }}]
          env:
            - name: PASSWORD
              valueFrom: {secretKeyRef: {name: {{ .Release.Name }}, key: {{ .Values.web.passwordKey }}}}
          # It is ready once it reaches the database by name.
          readinessProbe:
            httpGet: {path: /cgi-bin/ready, port: {{ .Values.web.probePort }}}
            periodSeconds: 2
            timeoutSeconds: 3
          {{- with .Values.web.startupSeconds }}
          startupProbe: {tcpSocket: {port: 8080}, periodSeconds: 2, failureThreshold: {{ div . 2 }}}
          {{- end }}
          resources: {requests: {{ toJson .Values.web.requests }}}
          volumeMounts: [{name: programs, mountPath: /srv/cgi-bin}]
      volumes: [{name: programs, configMap: {name: {{ .Release.Name }}-web, defaultMode: 0755}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: {{ .Release.Name }}-web}
spec:
  selector: {matchLabels: {app: {{ .Release.Name }}-web}}
  maxUnavailable: {{ .Values.web.maxUnavailable }}
