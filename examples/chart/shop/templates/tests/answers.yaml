apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}-test
  annotations: {helm.sh/hook: test}
spec:
  restartPolicy: Never
  containers:
    - name: test
      image: {{ .Values.image | quote }}
      env: [{name: URL, value: "http://{{ .Release.Name }}-web"}]
      command:
        - /bin/sh
        - -c
        - |
          until busybox timeout 2 busybox wget -qO /dev/null "$URL/cgi-bin/ready" 2>/dev/null; do sleep 0.5; done
          busybox wget -qO- "$URL{{ .Values.test.path }}"
