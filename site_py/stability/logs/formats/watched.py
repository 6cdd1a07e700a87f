"""The watch's file: a row for each step, among records that begin with the key `watch`."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from stability.diagnosis.inside import BY_BLOCK, PHASES, Inside, Origin, Peak, Range
from stability.errors import InputError

VERSION = 1
SIGN = re.compile(r'"watch"\s*:\s*"(start|detail|origin)"')
_WHY_NOT = {
    "compiled": "`torch.compile` hides the modules",
    "elsewhere": "it came from a rank whose record is not in this file",
    "unseen": "no module was seen to run",
}
_MOST_BLOCKS = 2000


class Sieve:
    """Passes the rows on, and keeps the rest."""

    def __init__(self) -> None:
        self.damaged = 0
        self._blocks: tuple[str, ...] = ()
        self._details: dict[int, dict[str, list[float]]] = {}
        self._origins: dict[tuple[int, int, int], Origin | str] = {}
        self._peak: Peak | None = None
        self._precision = ""
        self._attempt, self._step = 0, -math.inf
        self._last_words: dict[str, Any] | None = None

    def rows(self, records: Iterable[Any]) -> Iterator[Any]:
        for record in records:
            if not isinstance(record, dict) or "watch" not in record:
                with suppress(KeyError, TypeError, ValueError):
                    self._step = float(record["step"])
                yield record
                continue
            try:
                yield from self._keep(record)
            except InputError:
                raise
            except (KeyError, TypeError, ValueError, OverflowError):
                self.damaged += 1
        yield from self._unfinished()

    def inside(self) -> Inside:
        steps = sorted(self._details)
        shape = len(steps), len(self._blocks)
        by_block = {
            name: np.array([self._details[step][name] for step in steps]).reshape(shape)
            for name in BY_BLOCK
        }
        # One rank's fault reaches the others only later in the step, or by way of their gradients.
        known = sorted(
            (each for each in self._origins.values() if isinstance(each, Origin)),
            key=lambda origin: list(PHASES).index(origin.phase),
            reverse=True,
        )
        first = {(origin.attempt, origin.step): origin for origin in known}
        unknown = (
            f"The watch cannot say where it began, at step {key[1]:,}: {why}."
            for key, why in self._origins.items()
            if isinstance(why, str) and key[:2] not in first
        )
        origins = tuple(first[key] for key in sorted(first))
        kept = np.array(steps, dtype=np.float64)
        return Inside(
            self._blocks,
            kept,
            by_block,
            origins,
            (*dict.fromkeys(unknown),),
            self._peak,
            self._precision,
        )

    def _unfinished(self) -> Iterator[dict[str, Any]]:
        """A step's row is written a step later, so a process that died has left none."""
        row, self._last_words = self._last_words, None
        if row and row["step"] > self._step:
            self._step = row["step"]
            yield row

    def _keep(self, record: dict[str, Any]) -> Iterator[dict[str, Any]]:
        if record["watch"] == "start":
            yield from self._unfinished()
            self._start(record)
            return
        step = int(record["step"])
        key = self._attempt, step, int(record.get("rank", 0))
        match record["watch"]:
            case "first":
                self._attempt += step <= self._step
                self._precision = _name(record["dtype"])
                self._details = {k: v for k, v in self._details.items() if k < step}
                self._peak = self._peak if self._peak and self._peak.step < step else None
            case "origin":
                why = record.get("unknown")
                self._origins[key] = _WHY_NOT[why] if why else _origin(record, self._attempt)
                self._last_words = {k: float(record[k]) for k in ("step", "loss") if k in record}
            case "skip":
                self._origins.pop(key, None)
            case "detail" if self._blocks:
                self._details[step] = {n: self._sizes(record.get(n)) for n in BY_BLOCK}
            case "peak":
                size = float(record.get("product") or record["value"])
                if (self._peak.size if self._peak else 0) < size < math.inf:
                    self._peak = Peak(step, _name(record["module"]), size, "product" in record)

    def _start(self, record: dict[str, Any]) -> None:
        if float(record["version"]) > VERSION:
            raise InputError("It was written by a newer watch. Upgrade Stability to read it.")
        blocks = tuple(map(_name, record["blocks"][:_MOST_BLOCKS]))
        if blocks != self._blocks:
            self._blocks, self._details = blocks, {}

    def _sizes(self, cells: list[Any] | None) -> list[float]:
        count = len(self._blocks)
        cells = [*(cells or []), *[None] * count][:count]
        sizes = (None if cell is None else float(cell) for cell in cells)
        return [math.nan if s is None else math.inf if math.isnan(s) else s for s in sizes]


def _origin(record: dict[str, Any], attempt: int) -> Origin:
    if record["phase"] not in PHASES:
        raise ValueError
    given, module, rank = record.get("input"), record["module"], record.get("rank")
    extent = given and Range(float(given["low"]), float(given["high"]), _name(given["dtype"]))
    return Origin(
        step=int(record["step"]),
        phase=record["phase"],
        module=None if module is None else _name(module),
        dtype=_name(record.get("dtype", "")),
        value=float(record.get("value", math.nan)),
        input=extent if extent and math.isfinite(extent.low + extent.high) else None,
        product=product if math.isfinite(product := float(record.get("product", 0))) else 0,
        batch=(int(record.get("batch", 1)), int(record.get("batches", 1))),
        rank=None if rank is None else int(rank),
        was_given=bool(record.get("given")),
        saw_loss="loss" in record,
        is_compiled=bool(record.get("compiled")),
        outlasted_scaling="skips" in record,
        attempt=attempt,
    )


def _name(name: str) -> str:
    """It is set in our own sentences, so it keeps nothing that a page or Markdown would act on."""
    return re.sub(r"[^\w.\-]", "_", name[:200])
