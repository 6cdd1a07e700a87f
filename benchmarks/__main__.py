"""Runs the benchmarks named on the command line, or all, and prints each figure by its target."""

import sys

from benchmarks import (
    loading,
    profile,
    reading,
    rebuilding,
    responding,
    scaling,
    sweeping,
    training,
    watching,
)

BENCHMARKS = {
    "loading": loading.measure,
    "responding": responding.measure,
    "training": training.measure,
    "precision": training.precision,
    "profile": profile.measure,
    "memory": training.lab_memory,
    "rebuilding": rebuilding.measure,
    "sweeping": sweeping.measure,
    "reading": reading.measure,
    "watching": watching.measure,
    "scaling": scaling.measure,
}

for name in sys.argv[1:] or BENCHMARKS:
    for measure, result, target in BENCHMARKS[name]():
        print(f"| {measure} | {result} | {target} |", flush=True)
