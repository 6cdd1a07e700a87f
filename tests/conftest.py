import os
import subprocess
import sys

import pytest
from filelock import FileLock
from hypothesis import settings

from stability.paths import PROJECT
from stability.site.pyodide import Pyodide

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="module")
def pyodide():
    with Pyodide() as python:
        yield python


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The deployable site, built once for all of pytest's processes."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "site"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            command = [sys.executable, PROJECT / "build_site.py", "--site-dir", folder]
            subprocess.run(command, check=True)
    return folder
