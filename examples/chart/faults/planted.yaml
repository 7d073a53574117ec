# Each of these fails, and names its cause.
format: 1
title: The chart with a planted fault
matrix: {fault: [bad-tag, missing-key, wrong-port, failing-hook, oversized, crash]}
steps:
  - helm: {chart: ../shop, release: shop, values: ["values/${matrix.fault}.yaml"], set: {image: "${suite.busybox}"}}
  - expect: {verdict: ok, grace: 30s, giveUpAfter: 0s, within: 5m}
