"""Which runs are recorded."""
