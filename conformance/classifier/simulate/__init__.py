"""Would a workload that does not exist yet start? The same sums, over pods that are only planned."""
