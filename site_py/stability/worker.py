"""The worker's entry: it answers the page's requests, each a JSON text."""

import asyncio
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from js import fetchNow, fetchRecording, letRequestsIn, tellWork

from stability.errors import InputError
from stability.paths import PROJECT
from stability.training.extras import fetch_on_demand
from stability.widgets.widget import ControlError, Controls, find, serialise, to_json

if TYPE_CHECKING:
    from stability.widgets.lab.session import Session

# A request is heard only between slices of training.
SLICE_SECONDS = 0.06
training: asyncio.Future[None] | None = None


def fetch_now(address: str) -> bytes:
    return bytes(fetchNow(address).to_bytes())


fetch_on_demand(lambda: fetch_now("runtime/numpy-extras.zip"), "/numpy")


async def fetch_missing(paths: Iterable[Path]) -> None:
    """Put recordings where a checkout has them, so that widgets read them in the same way."""
    pending = {
        path: fetchRecording(path.relative_to(PROJECT).as_posix())
        for path in paths
        if not path.exists()
    }
    for path, download in pending.items():
        data = (await download).to_bytes()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)


async def frame(name: str, controls: Controls) -> object:
    widget = find(name)
    await fetch_missing(widget.files(controls))
    return serialise(widget.frame(controls))


def read_log(request: dict[str, Any]) -> object:
    from stability.widgets.reader.own import answer

    return serialise(answer(fetch_now, tellWork, **request))


def work(task: dict[str, Any]) -> object:
    from stability.lab.sweeps import sweeper

    return sweeper.work(**task)


@cache
def the_session() -> "Session":
    """Imported on demand, so that other pages do not wait for it."""
    from stability.experiments.statistics.trials import Trial
    from stability.widgets.lab.session import Session

    @cache
    def recorded(failure: str) -> dict[str, list[Trial]]:
        table = json.loads(fetch_now(f"frames/table/{failure}.json"))
        return {guard: [Trial(*each) for each in trials] for guard, trials in table.items()}

    return Session(fetch_missing, recorded)


async def train_while_busy() -> None:
    lab = the_session().lab
    while lab.busy:
        await letRequestsIn()
        lab.work(SLICE_SECONDS)


async def command_lab(command: str, value: Any) -> object:
    global training
    if training and training.done():
        training.result()  # A fault in the background must not go unreported.
        training = None
    reply = await the_session().answer(command, value)
    if not training or training.done():
        training = asyncio.ensure_future(train_while_busy())
    return reply


async def answer(request: str) -> str:
    """A `refusal` is the reader's input at fault; a `fault` is ours, or the network's."""
    try:
        name, details = json.loads(request)
        if name == "ping":
            return to_json({"result": None})
        if name == "log":
            return to_json({"result": read_log(details)})
        if name == "work":
            return to_json({"result": work(details)})
        pending = command_lab(*details) if name == "lab" else frame(name, details)
        return to_json({"result": await pending})
    except ControlError as error:
        return to_json({"refusal": str(error), "control": error.control})
    except InputError as error:
        return to_json({"refusal": str(error), "line": getattr(error, "line", None)})
    except Exception as error:
        return to_json({"fault": str(error).removeprefix("Error: ") or type(error).__name__})


__export__ = ["answer"]
