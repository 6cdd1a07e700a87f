"""`stability serve` and `stability build`: MkDocs, wherever the package is installed."""

import os
import tempfile
from pathlib import Path

from stability.errors import InputError
from stability.paths import PROJECT
from stability.site import output


def serve(port: int) -> None:
    _mkdocs("serve", "--dev-addr", f"127.0.0.1:{port}")


def build(out: Path, *options: str) -> None:
    """MkDocs empties the folder that it builds in, so it is given one of its own."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Choose a folder.")
    if out.resolve() == PROJECT.resolve() or out.resolve().is_relative_to(PROJECT / "docs"):
        raise InputError(f"{out} holds the site's sources. Choose another folder.")
    with tempfile.TemporaryDirectory(prefix="stability-") as built:
        _mkdocs("build", "--strict", "--site-dir", built, *options)
        output.publish(Path(built), out)
    print(f"The site is in {out}.")


def _mkdocs(*arguments: str) -> None:
    """Returns only if it succeeded; otherwise MkDocs says why, and exits."""
    from mkdocs.__main__ import cli  # Slow to import, and `stability train` has no use for it.

    os.environ["NO_MKDOCS_2_WARNING"] = "1"
    try:
        cli([*arguments, "--config-file", str(PROJECT / "mkdocs.yml")])
    except SystemExit as ending:
        if ending.code:
            raise
