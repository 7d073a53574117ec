# Since v1beta3 these have no status.
- apiVersion: notification.toolkit.fluxcd.io/v1beta3
  kind: Alert
  current: "true"
- apiVersion: notification.toolkit.fluxcd.io/v1beta3
  kind: Provider
  current: "true"
