"""Sweeps: one setting at several values, over many seeds, and what the gaps mean."""
