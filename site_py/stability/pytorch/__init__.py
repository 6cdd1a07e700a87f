"""The attention experiment in PyTorch, at larger sizes. Training needs the `torch` extra."""
