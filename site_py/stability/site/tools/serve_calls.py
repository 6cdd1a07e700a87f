"""Runs in Pyodide: answers the calls of `site/pyodide.py`, one pickle to a line."""

import base64
import inspect
import pickle
import shutil
import sys
from collections.abc import Iterator

shutil.unpack_archive("/mnt/0/numpy.zip", "/numpy")
sys.path += ["/numpy", "/mnt/1"]
sys.dont_write_bytecode = True
sys.stdout = sys.stderr  # Standard output carries the answers.


def answer(line: str) -> Iterator[str]:
    """The results, then an empty line."""
    function, arguments = pickle.loads(base64.b64decode(line))
    result = function(*arguments)
    for each in result if inspect.isgenerator(result) else [result]:
        yield base64.b64encode(pickle.dumps(each)).decode()
    yield ""
