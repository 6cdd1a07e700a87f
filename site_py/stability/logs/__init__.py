"""Other trainers' files in, curves out. `reading.py` is the way in."""
