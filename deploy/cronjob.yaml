# Runs the suite each night from inside the cluster. Build the Dockerfile, push it, and name it in both places.
apiVersion: batch/v1
kind: CronJob
metadata: {name: pending-conformance, namespace: pending-conformance}
spec:
  schedule: "17 3 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 3600
      ttlSecondsAfterFinished: 604800
      template:
        spec:
          serviceAccountName: suite
          restartPolicy: Never
          # Longer than --cleanup-timeout, so that a run that is stopped can still clean up.
          terminationGracePeriodSeconds: 240
          # The image names its user, and OpenShift assigns another.
          securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
          volumes: [{name: tmp, emptyDir: {}}]
          initContainers:
            - name: sweep
              image: registry.example/pending-conformance:0.2.0
              args: [sweep]
              securityContext: &locked
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts: &scratch [{name: tmp, mountPath: /tmp}]
          containers:
            - name: suite
              image: registry.example/pending-conformance:0.2.0
              args: [run, --cluster, existing]
              resources: {requests: {cpu: 500m, memory: 1Gi}}
              securityContext: *locked
              volumeMounts: *scratch
