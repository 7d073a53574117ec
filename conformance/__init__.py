"""Why a Kubernetes workload has not started, and whether waiting will clear it."""
