"""A run together with everything that it has measured."""

import math
from array import array
from collections.abc import Container

import numpy as np

from stability.model.arrays import Array
from stability.model.probes import Probe
from stability.training.corpus import Corpus
from stability.training.plan import Plan
from stability.training.run import Run
from stability.training.step import StepLog


class Timeline:
    """Logs every step, and probes at `probe_steps` and wherever the run ends."""

    def __init__(self, plan: Plan, corpus: Corpus | None = None, probe_steps: Container[int] = ()):
        self.run = Run(plan, corpus)
        self.probe_steps = probe_steps
        self.probes: dict[int, Probe] = {0: self.run.probe()}
        self._logs = array("d")

    @property
    def step(self) -> int:
        return self.run.state.step

    def advance(self) -> None:
        log = self.run.step()
        if math.isfinite(log.train_loss + log.grad_norm + log.update_norm):
            self._logs.extend(log)
        if self.step in self.probe_steps or self.run.finished:
            self.probes[self.step] = self.run.probe()

    def logs(self) -> dict[str, Array]:
        """Each field of `StepLog`, by step. The step that diverged is there if it was finite."""
        table = np.array(self._logs).reshape(-1, len(StepLog._fields))
        return dict(zip(StepLog._fields, table.T, strict=True))

    def skipped(self) -> list[int]:
        logs = self.logs()
        return [int(step) for step in np.flatnonzero(logs["grad_norm"] > logs["skip_limit"])]

    def clipped(self) -> list[int]:
        logs = self.logs()
        size = logs["grad_norm"]
        clipped = (size > logs["clip_limit"]) & (size <= logs["skip_limit"])
        return [int(step) for step in np.flatnonzero(clipped)]
