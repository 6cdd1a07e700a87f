"""The named experiments: recording, loading and summarising them."""
