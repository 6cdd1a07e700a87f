"""The decoder: layers with hand-written backward passes, its loss, and probes."""
