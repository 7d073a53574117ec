apiVersion: v2
name: pending-conformance
description: A watcher that tells Prometheus why workloads are not up, a nightly conformance run, and their roles
version: 0.2.0
appVersion: 0.2.0
