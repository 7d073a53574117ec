# No controller looks at a repository of type oci.
- apiVersion: source.toolkit.fluxcd.io/v1
  kind: HelmRepository
  suspended: spec.?suspend.orValue(false)
  failed: >-
    spec.?type.orValue('') != 'oci'
    && status.?conditions.orValue([]).exists(c, c.type == 'Stalled' && c.status == 'True')
  retrying: >-
    spec.?type.orValue('') != 'oci'
    && status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'False')
  current: >-
    spec.?type.orValue('') == 'oci'
    || status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True')
    && !status.conditions.exists(c, c.type == 'Reconciling' && c.status == 'True')
