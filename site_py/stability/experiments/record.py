"""`stability record`: run the experiments and write their recordings."""

import json
import os
import platform
import signal
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from stability.experiments.catalogue import SEEDS, SHOWN_SEED, Variant
from stability.experiments.presets import PRESETS, preset_path
from stability.experiments.recordings import checkpoints_path, curves_path
from stability.paths import ANIMATIONS
from stability.training.checkpoint import state_to_arrays
from stability.training.corpus import alice
from stability.training.timeline import Timeline

Arrays = dict[str, Any]

_MEASURE_PRESET = """
import json, numpy
from dataclasses import asdict
from stability.experiments.presets import PRESETS, measure
versions = dict(python=sys.version, numpy=numpy.__version__, machine=sys.platform)
about = json.dumps(dict(plan=asdict(PRESETS[{name!r}].plan), versions=versions))
numpy.savez("preset.npz", about=about, **measure({name!r}))
"""


def record(variants: Iterable[Variant], root: Path = ANIMATIONS) -> None:
    """Record in parallel. A variant's files are replaced only once all its seeds are done."""
    variants = list(variants)
    jobs = [(variant, seed) for variant in variants for seed in SEEDS]
    # The matrices are too small to share out, and idle BLAS threads would slow the other runs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    ignore_interrupts = (signal.SIGINT, signal.SIG_IGN)
    with (
        get_context("spawn").Pool(initializer=signal.signal, initargs=ignore_interrupts) as pool,
        tqdm(total=len(jobs), unit="run", disable=None) as progress,
    ):
        results = pool.imap(_measure, jobs)
        for variant in variants:
            progress.set_description(variant.name)
            curves: Arrays = {"about": json.dumps(recipe(variant) | _versions())}
            checkpoints: Arrays = {}
            for seed in SEEDS:
                measured, saved = next(results)
                curves |= {f"{seed}/{name}": values for name, values in measured.items()}
                checkpoints |= saved
                progress.update()
            save(checkpoints_path(variant, root), checkpoints)
            save(curves_path(variant, root), curves)


def record_presets(run_in_pyodide: Callable[[str, Path], None], root: Path = ANIMATIONS) -> None:
    for name in tqdm(PRESETS, desc="presets", unit="run", disable=None):
        with tempfile.TemporaryDirectory() as folder:
            run_in_pyodide(_MEASURE_PRESET.format(name=name), Path(folder))
            with np.load(Path(folder) / "preset.npz") as measured:
                save(preset_path(name, root), dict(measured))


def recipe(variant: Variant) -> dict[str, Any]:
    """Everything, the code apart, that decides a recording."""
    return {"variant": asdict(variant), "seeds": list(SEEDS), "corpus": alice().digest}


def save(path: Path, arrays: Mapping[str, Any]) -> None:
    """Write beside `path` and rename, so that an interruption leaves the old file whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    try:
        with partial.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _versions() -> dict[str, Any]:
    return {
        "versions": {
            "stability": version("stability"),
            "python": platform.python_version(),
            "numpy": np.__version__,
            "machine": f"{platform.system()} {platform.machine()}",
        }
    }


def _measure(job: tuple[Variant, int]) -> tuple[Arrays, Arrays]:
    """One run's curves and, for the shown seed, its checkpoints."""
    variant, seed = job
    timeline = Timeline(variant.plan_for(seed), probe_steps=set(variant.probe_steps))
    run = timeline.run
    states = {0: run.state}
    while not run.finished:
        timeline.advance()
        if timeline.step == variant.anchor_step or timeline.step in variant.weight_steps:
            states[timeline.step] = run.state
    logs = timeline.logs()
    curves = {
        "train_loss": _compact(logs["train_loss"]),
        "grad_norm": _compact(logs["grad_norm"]),
        "skipped": np.array(timeline.skipped(), dtype=np.int32),
        "probe_steps": np.array(list(timeline.probes), dtype=np.int32),
        "probes": _compact(list(timeline.probes.values())),
        "whole": np.array(run.probe(run.corpus.validation_windows())),
        "diverged_at": np.array([] if run.diverged_at is None else [run.diverged_at], np.int32),
    }
    if seed != SHOWN_SEED:
        return curves, {}
    player = _compact([states[step].weights for step in variant.weight_steps])
    return curves, {"player": player, **state_to_arrays(states[variant.anchor_step])}


def _compact(values: Any) -> Any:
    """float32 is plenty for anything that is only looked at."""
    limit = np.finfo(np.float32).max
    return np.clip(values, -limit, limit).astype(np.float32)
