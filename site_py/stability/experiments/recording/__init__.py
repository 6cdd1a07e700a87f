"""Making the recordings, and reading them back."""
