# Only ReconcileSuccess reports a fault. The others are false while its pods start.
- apiVersion: rabbitmq.com/v1beta1
  kind: RabbitmqCluster
  retrying: status.?conditions.orValue([]).exists(c, c.type == 'ReconcileSuccess' && c.status == 'False')
  current: >-
    ['AllReplicasReady', 'ClusterAvailable'].all(name,
    status.?conditions.orValue([]).exists(c, c.type == name && c.status == 'True'))
  message: status.conditions.filter(c, c.type == 'ReconcileSuccess' && c.status == 'False')[0].message
