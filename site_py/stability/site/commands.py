"""`stability serve` and `stability build`: MkDocs, wherever the package is installed."""

import os
from pathlib import Path

from stability.errors import InputError
from stability.paths import PROJECT


def serve(port: int) -> None:
    _mkdocs("serve", "--dev-addr", f"127.0.0.1:{port}")


def build(out: Path) -> None:
    """MkDocs empties its output folder, so only an earlier build may be there."""
    ours = (out / "python" / "manifest.json").exists()
    if out.exists() and not ours and (out.is_file() or any(out.glob("[!.]*"))):
        raise InputError(
            f"{out} holds other files, which a build would delete. Choose a new folder."
        )
    _mkdocs("build", "--strict", "--site-dir", str(out.resolve()))


def _mkdocs(*arguments: str) -> None:
    from mkdocs.__main__ import cli  # Slow to import, and `stability train` has no use for it.

    os.environ["NO_MKDOCS_2_WARNING"] = "1"
    cli([*arguments, "--config-file", str(PROJECT / "mkdocs.yml")])
