"""Answering the lab's page: a command's reply, with the frame that follows from it."""

import time
from typing import Any

from stability.lab.commands import Commands, Fetch, Reply
from stability.widget import serialise
from stability.widgets.lab.view import frame

SAMPLE_EVERY_SECONDS = 2
FRAMES_SHARE = 0.06
"""Of the worker's time, while it trains. A slower machine draws less often."""
SHORTEST_GAP_SECONDS, LONGEST_GAP_SECONDS = 0.3, 1.5
HURRIED = ("pause", "seek")


class Session:
    def __init__(self, fetch: Fetch) -> None:
        self._commands = Commands(fetch)
        self.lab = self._commands.lab
        self._sampled_at = 0.0

    async def answer(self, command: str, value: Any) -> Reply:
        reply = await self._commands.answer(command, value)
        now, hurried = time.perf_counter(), command in HURRIED
        # Writing a sample costs as much as ten steps, so a hurried reply leaves it to the next.
        due = not self.lab.running or now - self._sampled_at > SAMPLE_EVERY_SECONDS
        with_sample = due and not hurried
        self._sampled_at = now if with_sample else self._sampled_at
        shown = serialise(frame(self.lab, self._commands.close, with_sample))
        rest = (time.perf_counter() - now) / FRAMES_SHARE if self.lab.running else 0
        gap = min(max(rest, SHORTEST_GAP_SECONDS), LONGEST_GAP_SECONDS)
        return reply | {"frame": shown, "busy": reply["busy"] or hurried, "gap": gap}
