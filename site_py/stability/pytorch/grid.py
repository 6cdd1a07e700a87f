"""`stability replicate`: the whole grid at one size."""

import signal
from multiprocessing import get_context
from multiprocessing.pool import Pool
from pathlib import Path
from typing import Any

import torch
from tqdm.auto import tqdm

from stability.errors import InputError
from stability.pytorch import devices, results, texts
from stability.pytorch.results import Result
from stability.pytorch.sizes import SIZES, Job, Size
from stability.pytorch.train import train

_worker: dict[str, Any] = {}


def replicate(size: str | Size, out: str | Path, text: bytes | None = None) -> list[Result]:
    """Run what `out` lacks of the grid, saving each run as it ends, and return all the runs.

    `text` is the content of a UTF-8 file; by default, the State of the Union addresses.
    """
    if isinstance(size, str):
        if size not in SIZES:
            raise InputError(f"The size must be {' or '.join(SIZES)}, not {size!r}.")
        size = SIZES[size]
    if size.gpu:
        devices.require_gpu()
    text = texts.addresses() if text is None else texts.prepare(text)
    folder = results.folder_for(size, texts.digest(text), Path(out))
    folder.mkdir(parents=True, exist_ok=True)
    done = {result.job for result in results.load(size, folder)}
    if jobs := [job for job in size.jobs() if job not in done]:
        _run(size, jobs, text, folder)
    return results.load(size, folder)


def _run(size: Size, jobs: list[Job], text: bytes, folder: Path) -> None:
    context = get_context("spawn")
    steps_done = context.Value("q", (len(size.jobs()) - len(jobs)) * size.steps)
    count = min(len(jobs), devices.runs_at_once(size.gpu))
    total = len(size.jobs()) * size.steps
    with (
        Pool(count, _start_worker, (size, text, folder, steps_done), context=context) as pool,
        tqdm(
            total=total, initial=steps_done.value, unit="step", desc=size.name, disable=None
        ) as bar,
    ):
        pending = pool.map_async(_run_job, jobs, chunksize=1)
        while not pending.ready():
            pending.wait(0.5)
            bar.update(steps_done.value - bar.n)
        pending.get()


def _start_worker(size: Size, text: bytes, folder: Path, steps_done: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends the pool.
    torch.set_num_threads(1)
    # Collapsed attention is full of subnormal numbers, which slow a CPU many times over.
    torch.set_flush_denormal(True)
    _worker.update(size=size, text=text, folder=folder, steps_done=steps_done)


def _run_job(job: Job) -> None:
    size = _worker["size"]
    result = train(size, job, _worker["text"], lambda: _count(1))
    results.save(result, _worker["folder"])
    if result.diverged_at is not None:
        _count(size.steps - result.diverged_at)


def _count(steps: int) -> None:
    with _worker["steps_done"].get_lock():
        _worker["steps_done"].value += steps
