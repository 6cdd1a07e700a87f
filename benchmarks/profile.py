"""Where a training step's time goes, natively and in WebAssembly."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import Row
from stability.site.pyodide import run_in_pyodide
from stability.training.runner import Runner

PARTS = {
    "Matrix products with the weights": ("linear",),
    "LayerNorm": ("layer_norm",),
    "GELU": ("gelu",),
    "Attention's scores and softmax": ("score", "softmax"),
    "The loss": ("predict", "cross_entropy"),
    "AdamW": ("update",),
}

# A layer's backward pass is a closure, and is counted with the layer.
PROFILER = """
import cProfile, collections, json, pathlib
from stability.training.plan import Plan
from stability.training.runner import Runner
run, profile, spent = Runner(Plan()), cProfile.Profile(), collections.Counter()
for _ in range(200): run.step()
with profile:
    for _ in range(1000): run.step()
for entry in profile.getstats():
    if not isinstance(entry.code, str):
        spent[entry.code.co_qualname.split(".<locals>")[0]] += entry.totaltime
pathlib.Path("spent.json").write_text(json.dumps(spent))
"""


def milliseconds(spent: dict[str, float]) -> dict[str, float]:
    """For one step: the seconds of a thousand."""
    parts = {part: sum(spent[name] for name in names) for part, names in PARTS.items()}
    whole = spent[Runner.step.__qualname__]
    return parts | {"All else": whole - sum(parts.values()), "A step": whole}


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "spent.json")
        run_in_pyodide(PROFILER, Path(folder))
        browser = milliseconds(json.loads(result.read_text()))
        subprocess.run([sys.executable, "-c", PROFILER], cwd=folder, check=True)
        native = milliseconds(json.loads(result.read_text()))
    for part in browser:
        yield part, f"{browser[part]:.2f} ms", f"{native[part]:.2f} ms"
