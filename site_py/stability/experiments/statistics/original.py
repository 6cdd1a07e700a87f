"""Figures published in chapter 8 of Brendan Lynskey's "Transformer Decoder Explained".

https://transformer-decoder-explained.vercel.app/training/08-stability
They are on the probe windows of a later edition of the book.
"""

# Three seeds: validation loss, largest score, entropy.
ATTENTION = {
    "baseline-low": ("2.277 ± 0.090", "42.2", "0.62"),
    "qk-norm-low": ("2.272 ± 0.033", "11.0", "0.60"),
    "z-loss-low": ("2.310 ± 0.113", "67.5", "0.38"),
    "baseline-high": ("2.571 ± 0.102", "16,104.7", "0.05"),
    "qk-norm-high": ("2.102 ± 0.039", "24.4", "0.34"),
    "z-loss-high": ("2.589 ± 0.102", "19,648.6", "0.05"),
}

# Seed 1: validation loss before the bad batch, just after it, and at the end.
BAD_BATCH = {
    "unguarded": ("2.334", "17.138", "diverged"),
    "clip": ("2.424", "2.477", "2.325"),
    "skip": ("2.334", "2.334", "2.322"),
    "adamw": ("2.367", "2.377", "2.229"),
}
