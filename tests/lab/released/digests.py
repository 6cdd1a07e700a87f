"""Digests of a saved experiment's curves. It runs in Pyodide, on this release or on 7b71310."""

import hashlib

from stability.lab import saved
from stability.training.timeline import Timeline

CURVES = ("train_loss", "grad_norm", "update_norm", "val_loss", "max_score", "entropy", "log_z")


def digests(stored):
    """`stored` is a link, or the text of a file."""
    is_link = stored.startswith(saved.LINK_PREFIX)
    experiment = saved.from_link(stored) if is_link else saved.from_file(stored.encode())
    plan = experiment.branches["A"].plan
    timeline = Timeline(plan, saved.corpus_of(experiment)).train()
    return {
        "diverged_at": timeline.diverged_at,
        "clipped": len(timeline.clipped()),
        "skipped": len(timeline.skipped()),
        **{
            name: hashlib.sha256(timeline.curve(name)[1].tobytes()).hexdigest()[:16]
            for name in CURVES
        },
    }
