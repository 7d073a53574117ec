apiVersion: batch/v1
kind: CronJob
metadata: {name: {{ .Release.Name }}-backup}
spec:
  schedule: "0 3 * * *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: backup
              image: {{ .Values.image | quote }}
              command: [/bin/busybox, wget, -qO-, "http://{{ .Release.Name }}-database:5432/cgi-bin/schema"]
