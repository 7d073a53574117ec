image: docker.io/library/busybox:1.37.0-musl
password: not-a-real-one

web:
  replicas: 1
  maxUnavailable: 1
  # A label by which the Deployment selects its pods.
  track: stable
  # In place of the image's own tag.
  tag: ""
  passwordKey: password
  probePort: 8080
  # How long it may take to listen. 0 is no start-up probe.
  startupSeconds: 0
  # Runs before the server does.
  prepare: "true"
  requests: {cpu: 10m, memory: 16Mi}

database:
  size: 16Mi
  prepare: mkdir -p /data/tables

migration:
  schema: 1

test:
  path: /cgi-bin/ready
