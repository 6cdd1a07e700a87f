"""`stability record`: run the experiments whose recordings are out of date, and write them."""

import ast
import hashlib
import json
import os
import platform
import signal
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from tqdm import tqdm

from stability.experiments.measure import Arrays, measure
from stability.experiments.presets import PRESETS, preset_path
from stability.experiments.recordings import checkpoints_path, curves_path
from stability.experiments.variant import SEEDS, Variant
from stability.paths import ANIMATIONS, PACKAGE
from stability.training.corpus import alice

# The code that decides a recording's numbers.
_MODEL = ("arrays", "attention", "decoder", "layers", "loss", "parameters", "probes", "random")
_TRAINING = ("guards", "optimizers", "plan", "run", "schedules", "step", "timeline")
_SOURCES = (
    *(f"model/{n}" for n in _MODEL),
    *(f"training/{n}" for n in _TRAINING),
    "training/corpus",
)
_READING = ("training/examine", "diagnosis/detectors", "diagnosis/reading")
_STUDY_SOURCES = ("experiments/studies", *_READING)

_MEASURE_PRESET = """
import json, numpy
from stability.experiments.presets import measure
versions = dict(python=sys.version, numpy=numpy.__version__, machine=sys.platform)
numpy.savez("preset.npz", versions=json.dumps(versions), **measure({name!r}))
"""


def record(variants: Iterable[Variant], root: Path = ANIMATIONS, force: bool = False) -> int:
    """How many variants were redone. Each one's files are replaced once all its seeds are done."""
    stale = [variant for variant in variants if force or not _is_current(variant, root)]
    if not stale:
        return 0
    jobs = [(variant, seed) for variant in stale for seed in SEEDS]
    # The matrices are too small to share out, and idle BLAS threads would slow the other runs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    ignore_interrupts = (signal.SIGINT, signal.SIG_IGN)
    with (
        get_context("spawn").Pool(initializer=signal.signal, initargs=ignore_interrupts) as pool,
        tqdm(total=len(jobs), unit="run", disable=None) as progress,
    ):
        results = pool.imap(measure, jobs)
        for variant in stale:
            progress.set_description(variant.name)
            curves: Arrays = {"about": json.dumps(_provenance(variant) | _versions())}
            checkpoints: Arrays = {}
            for seed in SEEDS:
                measured, saved = next(results)
                curves |= {f"{seed}/{name}": values for name, values in measured.items()}
                checkpoints |= saved
                progress.update()
            if checkpoints:
                save(checkpoints_path(variant, root), checkpoints)
            save(curves_path(variant, root), curves)
    return len(stale)


def record_presets(run_in_pyodide: Callable[[str, Path], None], force: bool = False) -> int:
    code = _fingerprint(*_SOURCES, "experiments/presets", *_READING)
    recipes = {name: {"plan": asdict(each.plan), "code": code} for name, each in PRESETS.items()}
    stale = [name for name in PRESETS if force or not _made_by(preset_path(name), recipes[name])]
    for name in tqdm(stale, desc="presets", unit="run", disable=None if stale else True):
        with tempfile.TemporaryDirectory() as folder:
            run_in_pyodide(_MEASURE_PRESET.format(name=name), Path(folder))
            with np.load(Path(folder) / "preset.npz") as measured:
                save(preset_path(name), {**measured, "about": json.dumps(recipes[name])})
    return len(stale)


def recipe(variant: Variant) -> dict[str, Any]:
    """Everything, the code apart, that decides a recording."""
    described = {name: value for name, value in asdict(variant).items() if name != "label"}
    return {"variant": described, "seeds": list(SEEDS), "corpus": alice().digest}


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


def _is_current(variant: Variant, root: Path) -> bool:
    has_checkpoints = variant.weight_steps or variant.anchor_step is not None
    if has_checkpoints and not checkpoints_path(variant, root).exists():
        return False
    return _made_by(curves_path(variant, root), _provenance(variant))


def _made_by(path: Path, provenance: dict[str, Any]) -> bool:
    try:
        with np.load(path) as archive:
            about = json.loads(archive["about"].item())
    except (OSError, EOFError, ValueError, KeyError, BadZipFile):
        return False
    return bool(json.loads(json.dumps(provenance)).items() <= about.items())


def _provenance(variant: Variant) -> dict[str, Any]:
    sources = (*_SOURCES, "experiments/measure", *(_STUDY_SOURCES if variant.study else ()))
    return recipe(variant) | {"code": _fingerprint(*sources)}


@cache
def _fingerprint(*modules: str) -> str:
    """A hash of the code's meaning, which comments, docstrings and layout do not change."""
    words = []
    for module in modules:
        tree = ast.parse((PACKAGE / f"{module}.py").read_bytes())
        for node in ast.walk(tree):
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                node.value.value = None
        for node in ast.walk(tree):
            plain = [v for _, v in ast.iter_fields(node) if isinstance(v, str | int | float)]
            words.append((type(node).__name__, plain))
    return hashlib.sha256(repr(words).encode()).hexdigest()[:16]


def _versions() -> dict[str, Any]:
    return {
        "versions": {
            "stability": version("stability"),
            "python": platform.python_version(),
            "numpy": np.__version__,
            "machine": f"{platform.system()} {platform.machine()}",
        }
    }
