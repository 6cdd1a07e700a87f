"""The PyScript worker's entry: it answers the page's requests, each a JSON text."""

import json
from collections.abc import Iterable
from pathlib import Path

from js import fetchRecording

from stability.errors import InputError
from stability.paths import PROJECT
from stability.widgets.widget import Controls, find, serialise, to_json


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


async def answer(request: str) -> str:
    """A `refusal` is the reader's input at fault; a `fault` is ours, or the network's."""
    try:
        name, details = json.loads(request)
        return to_json({"result": None if name == "ping" else await frame(name, details)})
    except InputError as error:
        return to_json({"refusal": str(error)})
    except Exception as error:
        return to_json({"fault": str(error).removeprefix("Error: ") or type(error).__name__})


__export__ = ["answer"]
