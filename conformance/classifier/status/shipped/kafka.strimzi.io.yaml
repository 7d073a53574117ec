# A pool has no Ready condition: its Kafka has.
- apiVersion: kafka.strimzi.io/v1beta2
  kind: KafkaNodePool
  retrying: status.?conditions.orValue([]).exists(c, c.type == 'NotReady' && c.status == 'True')
  current: status.?replicas.orValue(0) == spec.replicas
