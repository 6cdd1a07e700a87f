"""The model in PyTorch, at any size. It needs the `torch` extra."""
