"""Makes scenarios of Helm charts, for `conformance chart`."""
