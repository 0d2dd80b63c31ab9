"""Where work runs: one map over threads or a cluster, the memory budget, and checkpoints."""
