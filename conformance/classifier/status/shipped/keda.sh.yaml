# It stays Ready while a scaler fails and its fallback sets the replicas.
- apiVersion: keda.sh/v1alpha1
  kind: ScaledObject
  suspended: status.?conditions.orValue([]).exists(c, c.type == 'Paused' && c.status == 'True')
  retrying: >-
    status.?conditions.orValue([]).exists(c,
    c.type == 'Ready' && c.status == 'False' || c.type == 'Fallback' && c.status == 'True')
  current: status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True')
  message: status.conditions.filter(c, c.type == 'Fallback' && c.status == 'True')[0].message
