"""Answering the lab's page: a command's reply, with the frame that follows from it."""

import time
from itertools import cycle
from typing import Any

from stability.lab.commands import Commands, Fetch, Reply
from stability.widget import serialise
from stability.widgets.lab.view import DETAILS, frame

HURRIED = ("pause", "seek")


class Session:
    def __init__(self, fetch: Fetch) -> None:
        self._commands = Commands(fetch)
        self.lab = self._commands.lab
        self._turns = cycle(DETAILS)

    async def answer(self, command: str, value: Any) -> Reply:
        reply = await self._commands.answer(command, value)
        start, hurried, details = time.perf_counter(), command in HURRIED, set(DETAILS)
        if self.lab.running and command == "look":
            # Drawing takes time from training, so the smaller pictures take turns.
            details = {next(self._turns)}
        elif hurried:
            # It costs as much as ten steps, and the next frame brings it.
            details.remove("sample")
        shown = serialise(frame(self.lab, self._commands.close, details))
        seconds = time.perf_counter() - start
        return reply | {"frame": shown, "busy": reply["busy"] or hurried, "seconds": seconds}
