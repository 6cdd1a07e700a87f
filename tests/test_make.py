"""The Makefile names a tool that is too old."""

import os
import subprocess

import pytest

from stability.paths import PROJECT


@pytest.mark.parametrize(
    ("tool", "version", "needed"),
    [("python3", "Python 3.9.2", "Python 3.11 or later"), ("node", "v18.19.0", "Node 20 or later")],
)
def test_an_old_tool_is_named(tool, version, needed, tmp_path):
    (tmp_path / tool).write_text(f'#!/bin/sh\n[ "$1" = --version ] && echo {version}\n')
    (tmp_path / tool).chmod(0o755)
    environment = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        ["make", "tools"], cwd=PROJECT, env=environment, capture_output=True, text=True
    )
    assert done.returncode
    assert needed in done.stderr
    assert version in done.stderr
