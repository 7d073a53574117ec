title: A Service answers by its name
tags: [platform, pool]
vars: {giveUpAfter: 30s}
steps:
  - apply:
      # Policies add up, so this one lets the two pods through a default-deny.
      - apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        metadata: {name: own-traffic}
        spec:
          podSelector: {}
          policyTypes: [Ingress, Egress]
          ingress:
            - from: [{podSelector: {}}]
          egress:
            # The server, DNS pods on whatever port, and the control plane of a mesh's sidecar.
            - to: [{namespaceSelector: {}}]
            # A DNS cache on the node is no pod.
            - ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}]
      - apiVersion: v1
        kind: Service
        metadata: {name: web}
        spec:
          selector: {app: web}
          ports: [{port: 80, targetPort: 8080}]
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers:
                - name: main
                  image: "${suite.busybox}"
                  command: [/bin/sh, "-c", "trap exit TERM; /bin/busybox httpd -f -p 8080 -h /etc & wait"]
                  readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
  - expect: {workload: Deployment/web, until: ready, verdict: ok, within: 10m, giveUpAfter: "${var.giveUpAfter}"}

  # Its log says which it was: a name that does not resolve, or an address that does not answer.
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: client}
        spec:
          backoffLimit: 0
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: "${suite.busybox}"
                  command:
                    - /bin/sh
                    - -c
                    - |
                      for try in 1 2 3 4 5 6 7 8 9 10; do
                        /bin/busybox timeout 10 /bin/busybox wget -O /dev/null http://web/hostname && exit
                        sleep 2
                      done
                      exit 1
  - expect: {workload: Job/client, until: completed, verdict: ok, within: 10m, giveUpAfter: "${var.giveUpAfter}"}
