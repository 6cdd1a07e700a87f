"""What the subcommands share."""

from pathlib import Path
from typing import Any

from stability.errors import InputError

Commands = Any
"""What `add_subparsers` returns, which has no public type."""


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def read_file(path: Path, limit: int) -> bytes:
    """One byte past `limit` at most, so that a huge file is refused without being read."""
    try:
        with path.open("rb") as file:
            return file.read(limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
