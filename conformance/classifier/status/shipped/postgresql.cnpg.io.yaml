# A phase is a sentence, and Ready is false throughout an ordinary start.
- apiVersion: postgresql.cnpg.io/v1
  kind: Cluster
  suspended: >-
    metadata.?annotations[?'cnpg.io/hibernation'].orValue('') == 'on'
    || status.?phase.orValue('') == 'Waiting for user action'
  failed: status.?phase.orValue('').contains('unrecoverable')
  retrying: status.?phase.orValue('').matches('(?i)cannot|unable|invalid|failing over')
  current: >-
    status.?phase.orValue('') == 'Cluster in healthy state'
    && status.?readyInstances.orValue(0) >= spec.?instances.orValue(0)
  message: status.phase + status.?phaseReason.optMap(reason, '. ' + reason).orValue('')
- apiVersion: postgresql.cnpg.io/v1
  kind: Pooler
  current: status.?instances.orValue(0) == spec.?instances.orValue(1)
