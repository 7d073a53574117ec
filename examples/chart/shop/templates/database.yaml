apiVersion: v1
kind: Service
metadata: {name: {{ .Release.Name }}-database}
spec:
  selector: {app: {{ .Release.Name }}-database}
  ports: [{port: 5432}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: {{ .Release.Name }}-database}
spec:
  serviceName: {{ .Release.Name }}-database
  selector: {matchLabels: {app: {{ .Release.Name }}-database}}
  template:
    metadata: {labels: {app: {{ .Release.Name }}-database}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: database
          image: {{ .Values.image | quote }}
          command: [/bin/sh, -c, {{ print .Values.database.prepare " && exec busybox httpd -f -p 5432 -h /srv" | quote }}]
          readinessProbe: {tcpSocket: {port: 5432}, periodSeconds: 1}
          volumeMounts: [{name: programs, mountPath: /srv/cgi-bin}, {name: data, mountPath: /data}]
      volumes: [{name: programs, configMap: {name: {{ .Release.Name }}-database, defaultMode: 0755}}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ .Values.database.size }}}}
