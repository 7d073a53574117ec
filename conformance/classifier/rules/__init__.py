"""Rules find obstacles, a module for each stage that a workload passes on its way to running."""
