"""The one reading of a run: arrays in, findings out. It knows nothing of our model or pages."""
