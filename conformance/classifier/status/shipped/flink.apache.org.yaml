# DEPLOYED means only submitted. A session cluster has no job.
- apiVersion: flink.apache.org/v1beta1
  kind: FlinkDeployment
  suspended: &suspended spec.?job.?state.orValue('') == 'suspended'
  failed: &failed >-
    status.?jobStatus.?state.orValue('') == 'FAILED' || status.?lifecycleState.orValue('') == 'ROLLED_BACK'
  retrying: >-
    status.?error.orValue('') != '' || status.?lifecycleState.orValue('') == 'FAILED'
    || status.?jobManagerDeploymentStatus.orValue('') == 'ERROR'
    || status.?jobStatus.?state.orValue('') in ['FAILING', 'RESTARTING']
  current: >-
    status.?lifecycleState.orValue('STABLE') == 'STABLE' && (status.?jobStatus.?state.orValue('') == 'FINISHED'
    || status.?jobManagerDeploymentStatus.orValue('') == 'READY'
    && (!has(spec.job) || status.?jobStatus.?state.orValue('') == 'RUNNING'))
  message: status.error
- apiVersion: flink.apache.org/v1beta1
  kind: FlinkSessionJob
  suspended: *suspended
  failed: *failed
  retrying: status.?error.orValue('') != '' || status.?jobStatus.?state.orValue('') in ['FAILING', 'RESTARTING']
  current: >-
    status.?lifecycleState.orValue('STABLE') == 'STABLE'
    && status.?jobStatus.?state.orValue('') in ['RUNNING', 'FINISHED']
  message: status.error
