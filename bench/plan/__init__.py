"""Turn a suite into a plan: its configs, its splits of the rows, and the fits that they need."""
