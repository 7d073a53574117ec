# While it is first issued, Ready is false for a reason that reads as a fault. A renewal leaves Ready true.
- apiVersion: cert-manager.io/v1
  kind: Certificate
  inProgress: >-
    status.?conditions.orValue([]).exists(ready, ready.type == 'Ready' && (
    has(ready.observedGeneration) && ready.observedGeneration < metadata.?generation.orValue(0)
    || ready.status != 'True' && status.?failedIssuanceAttempts.orValue(0) == 0
    && status.conditions.exists(c, c.type == 'Issuing' && c.status == 'True')))
  retrying: status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'False')
  current: status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True')
  message: status.conditions.filter(c, c.type == 'Issuing')[0].message
