# Ready is false throughout an import. A volume that waits for its first consumer is filled once a VM starts.
- apiVersion: cdi.kubevirt.io/v1beta1
  kind: DataVolume
  suspended: status.?phase.orValue('') in ['Paused', 'WaitForFirstConsumer', 'PendingPopulation']
  failed: status.?phase.orValue('') == 'Failed'
  retrying: >-
    status.?conditions.orValue([]).exists(c, c.status != 'True' && c.?reason.orValue('').matches('Err|Failed|BackOff'))
  current: status.?phase.orValue('') == 'Succeeded'
