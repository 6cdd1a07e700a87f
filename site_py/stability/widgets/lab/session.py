"""Answering the lab's page: a command's reply, with the frame that follows from it."""

import time
from itertools import cycle
from typing import Any

from stability.experiments.statistics.trials import recorded_trials
from stability.lab.answers import answer
from stability.lab.bench import Bench, Fetch
from stability.lab.commands import COMMANDS, Drawing
from stability.lab.sweeps.design import Sweep
from stability.lab.sweeps.sweeper import Recorded
from stability.widgets.lab import charts, sweep
from stability.widgets.lab.pictures import picture
from stability.widgets.lab.view import DETAILS, frame
from stability.widgets.widget import Frame, serialise


class Session:
    def __init__(self, fetch: Fetch, recorded: Recorded = recorded_trials) -> None:
        self.bench = Bench(fetch, recorded)
        self.lab = self.bench.lab
        self._turns = cycle(DETAILS)
        self._was_busy = False
        self._drawn: Sweep | None = None

    async def answer(self, command: str, value: Any) -> dict[str, Any]:
        reply: dict[str, Any] = {**await answer(self.bench, command, value)}
        start, drawing = time.perf_counter(), COMMANDS[command].drawing
        shown = serialise(self._runs(command, drawing) | self._sweep())
        self._was_busy = reply["busy"] or drawing is Drawing.HURRIED
        if command == "picture":
            reply["picture"] = picture(self.bench, value[0]) | {"format": value[1]}
        large, seconds = charts.enlarged(self.lab, self.bench.view), time.perf_counter() - start
        return reply | {"frame": shown, "busy": self._was_busy, "large": large, "seconds": seconds}

    def _runs(self, command: str, drawing: Drawing) -> Frame:
        details = set(DETAILS)
        if drawing is Drawing.IF_BUSY and not self._was_busy:
            return {}
        if self.lab.running and (command == "look" or drawing is Drawing.IF_BUSY):
            # Drawing takes time from training, so the slower pictures take turns.
            details = {next(self._turns)}
        elif drawing is Drawing.HURRIED:
            # It costs as much as ten steps, and the next frame brings it.
            details.remove("sample")
        return frame(self.lab, self.bench.view, details)

    def _sweep(self) -> Frame:
        sweeper = self.bench.sweeper
        shown: Frame = {
            "sweep_forecast": sweep.forecast(self.bench),
            "sweep_progress": sweep.progress(self.bench),
        }
        changed, self._drawn = sweeper.sweep != self._drawn, sweeper.sweep
        return shown | sweep.results(sweeper) if changed else shown
