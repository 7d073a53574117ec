title: On every node a pod pulls from the mirror, resolves a name and reaches another node
tags: [platform]
vars: {giveUpAfter: 30s}
steps:
  - apply:
      # Policies add up, so this one lets the pods through a default-deny.
      - apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        metadata: {name: own-traffic}
        spec:
          podSelector: {}
          policyTypes: [Ingress, Egress]
          ingress:
            - from: [{podSelector: {}}]
          egress:
            # The peers, DNS pods on whatever port, and the control plane of a mesh's sidecar.
            - to: [{namespaceSelector: {}}]
            # A DNS cache on the node is no pod.
            - ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}]
  - checkNodes: {giveUpAfter: "${var.giveUpAfter}"}
