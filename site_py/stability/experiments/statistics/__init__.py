"""The figures that pages quote, worked out from the recordings."""
