format: 1
title: The chart comes up, and survives an upgrade
vars: {replicas: 2}
steps:
  - helm: {chart: ../shop, release: shop, set: {image: "${suite.busybox}"}}
  - expect: {verdict: ok, grace: 30s, giveUpAfter: 0s, within: 5m}
  - assert: {object: PersistentVolumeClaim/data-shop-database-0, matches: {status: {phase: Bound}}}
  - helm:
      chart: ../shop
      release: shop
      set: {image: "${suite.busybox}", web.replicas: "${var.replicas}", migration.schema: 2}
  - expect: {verdict: ok, grace: 30s, giveUpAfter: 0s, within: 5m}
  - assert: {object: Deployment/shop-web, matches: {status: {readyReplicas: "${var.replicas}"}}}
