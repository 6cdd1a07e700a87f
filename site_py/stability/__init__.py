"""A 5,376-parameter transformer to break and rescue."""
