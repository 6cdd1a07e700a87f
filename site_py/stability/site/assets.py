"""The files that the build adds to the site."""

import io
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from zipfile import ZipFile

from stability.experiments.definitions.guards import FAILURES
from stability.experiments.statistics.trials import recorded_trials
from stability.paths import ANIMATIONS, PACKAGE, PROJECT
from stability.site import frames, licences, widget_html
from stability.site.reuse import reused
from stability.site.runtime import as_tarball, ensure_runtime, precompiled
from stability.widgets.widget import find, to_json

Assets = dict[str, bytes]
"""By the address that scripts and templates use; `addresses.py` decides the published one."""

SHIPPED = (
    "*.py",
    "model/*.py",
    "model/*.so",
    "diagnosis/**/*.py",
    "logs/**/*.py",
    "training/**/*.*",
    "experiments/**/*.py",
    "lab/**/*.py",
    "charts/*.py",
    "widgets/**/*.py",
)
NEEDED_TO_START = (
    "runtime/pyodide/pyodide.mjs",
    "runtime/pyodide/pyodide.asm.mjs",
    "runtime/pyodide/pyodide.asm.wasm",
    "runtime/pyodide/python_stdlib.zip",
    "runtime/pyodide/pyodide-lock.json",
    "runtime/nanotar/index.mjs",
    "runtime/numpy.tgz",
    "python/stability.tgz",
)
# Only comments that have their lines to themselves: any other might be inside a string.
_COMMENT = re.compile(rb"^ *(//[^\n]*|/\*((?!\*/).)*\*/)$", re.MULTILINE | re.DOTALL)


def collect() -> Assets:
    with ThreadPoolExecutor(1) as background:  # That work is done by other processes.
        copied = background.submit(_to_run_python)
        assets = _frames() | copied.result()
    return assets | {"python/manifest.json": to_json(_manifest(assets)).encode()}


def _to_run_python() -> Assets:
    runtime = ensure_runtime()
    public = runtime / "public"
    copied = {
        "python/worker.py": PACKAGE / "worker.py",
        **{f"runtime/{p.relative_to(public).as_posix()}": p for p in _files(public, "**/*")},
        **{p.relative_to(PROJECT).as_posix(): p for p in _files(ANIMATIONS, "**/*.npz")},
    }
    return {
        **{address: path.read_bytes() for address, path in copied.items()},
        **licences.files(runtime),
        "python/stability.tgz": _compiled_package(),
    }


@reused
def _compiled_package() -> bytes:
    (compiled,) = precompiled(ensure_runtime(), stability=_package_archive())
    return as_tarball(compiled)


@reused
def _frames() -> Assets:
    from stability.site import plotly_layout  # Slow to import, and not needed by most builds.

    texts = {"plotly-template.json": to_json(plotly_layout.template())}
    for failure in FAILURES:
        texts[f"table/{failure}.json"] = to_json(recorded_trials(failure))
    for name in widget_html.names():
        texts |= {f"{name}/{file}": text for file, text in frames.recorded_files(find(name))}
    return {f"frames/{address}": text.encode() for address, text in texts.items()}


def _files(folder: Path, pattern: str) -> list[Path]:
    return sorted(p for p in folder.glob(pattern) if p.is_file() and "__pycache__" not in p.parts)


def _package_archive() -> bytes:
    """The browser's part of the package, laid out as in a checkout."""
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for path in (path for pattern in SHIPPED for path in _files(PACKAGE, pattern)):
            name = f"site_py/stability/{path.relative_to(PACKAGE).as_posix()}"
            archive.writestr(name, path.read_bytes())
    return buffer.getvalue()


def without_comments(address: str, content: bytes) -> bytes:
    """They are a quarter of our scripts' download. Each line keeps its number."""
    if not address.endswith((".js", ".css")):
        return content
    return _COMMENT.sub(lambda comment: b"\n" * comment[0].count(b"\n"), content)


def _manifest(assets: Assets) -> dict[str, object]:
    """The size of what the worker downloads: for progress, and to notice a file cut short."""

    def entry(address: str) -> dict[str, int]:
        if address in assets:
            return {"size": len(assets[address])}
        return {"size": len(without_comments(address, (PROJECT / "docs" / address).read_bytes()))}

    recordings = [address for address in assets if address.startswith("animations/")]
    modules = [address for address in assets if address.startswith("runtime/pyscript/")]
    modules += ["python/worker.py", "js/interpreter.js"]
    listed = (*modules, *NEEDED_TO_START, *recordings)
    return {
        "modules": modules,
        "start": NEEDED_TO_START,
        "files": {address: entry(address) for address in listed},
    }
