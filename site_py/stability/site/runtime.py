"""The browser's runtime: fetched once through npm and pip, then kept in the user's cache.

A cache entry holds `public/`, which the site serves, and `node_modules/`, which the build runs.
"""

import hashlib
import logging
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from platformdirs import user_cache_path

from stability.errors import InputError
from stability.paths import PACKAGE, PROJECT

TOOLS = Path(__file__).parent / "tools"
LOCKS = (PROJECT / "package.json", PROJECT / "package-lock.json")
WASM_PLATFORM = ("--platform", "pyemscripten_2026_0_wasm32", "--python-version", "3.14")

# PyScript loads these whether or not a page uses them.
PLUGINS = (
    "codemirror",
    "deprecations-manager",
    "donkey",
    "error",
    "py-editor",
    "py-game",
    "py-terminal",
)
# Folder in the site: (npm package, the files of it to serve).
SERVED = {
    "pyodide": ("pyodide", ("pyodide.mjs", "pyodide.asm.*", "pyodide-lock.json")),
    "pyscript": ("@pyscript/core/dist", ("core*.js", *(f"{name}-????????.js" for name in PLUGINS))),
    "plotly": ("plotly.js-cartesian-dist-min", ("plotly-cartesian.min.js",)),
    "katex": ("katex/dist", ("katex.min.css", "fonts/*.woff2")),
}

_PRELUDE = """
import os, shutil, sys
shutil.unpack_archive("/mnt/0/numpy.zip", "/numpy")
sys.path += ["/numpy", "/mnt/1"]
sys.dont_write_bytecode = True
os.chdir("/mnt/2")
"""

log = logging.getLogger("mkdocs.stability")


def version() -> str:
    """Changes whenever anything that decides the runtime does."""
    recipe = (*LOCKS, TOOLS / "numpy-wasm.txt", TOOLS / "precompile.py")
    described = b"".join(path.read_bytes() for path in recipe) + repr(SERVED).encode()
    return hashlib.sha256(described).hexdigest()[:12]


def ensure_runtime() -> Path:
    """The cache entry. It appears by one rename, so it is whole or it is absent."""
    cache = Path(os.environ.get("STABILITY_CACHE") or user_cache_path("stability")).resolve()
    entry = cache / f"runtime-{version()}"
    if entry.exists():
        return entry
    log.info("Fetching the browser runtime into %s. This happens once.", cache)
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache, prefix="partial-") as scratch:
        work = Path(scratch) / "runtime"
        _assemble(work)
        try:
            work.rename(entry)
        except OSError:
            if not entry.exists():  # Otherwise another build finished first, which is as good.
                raise
    return entry


def node(script: str, entry: Path, *arguments: Path, stdin: str = "") -> str:
    """Run one of the scripts in `tools/`, and return what it printed."""
    command = [_program("node"), TOOLS / script, entry / "node_modules", *arguments]
    return _run(command, f"{script} failed", stdin=stdin)


def run_in_pyodide(code: str, folder: Path) -> None:
    """Run `code` as the browser would, with this package importable, working in `folder`."""
    entry = ensure_runtime()
    with tempfile.TemporaryDirectory() as scratch:
        script = Path(scratch) / "script.py"
        script.write_text(_PRELUDE + code, encoding="utf-8")
        node("pyodide.mjs", entry, script, entry / "public", PACKAGE.parent, folder)


def _assemble(work: Path) -> None:
    work.mkdir()
    for lock in LOCKS:
        shutil.copy(lock, work)
    advice = "Check the network, or your mirror's settings, and build again"
    npm = [_program("npm"), "ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund"]
    _run(npm, f"npm could not fetch the browser runtime. {advice}", cwd=work)
    pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
    wheel = [*WASM_PLATFORM, "--require-hashes", "-r", TOOLS / "numpy-wasm.txt", "-d", work]
    _run([*pip, *wheel], f"pip could not fetch NumPy for WebAssembly. {advice}")
    for folder, (package, patterns) in SERVED.items():
        source = work / "node_modules" / package
        for path in (path for pattern in patterns for path in source.glob(pattern)):
            target = work / "public" / folder / path.relative_to(source)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, target)
    node("pyodide.mjs", work, TOOLS / "precompile.py", work)


def _program(name: str) -> str:
    if found := shutil.which(name):
        return found
    raise InputError(f"{name} was not found. Install Node.js 20 or later, which includes npm.")


def _run(command: Sequence[object], failure: str, cwd: Path | None = None, stdin: str = "") -> str:
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, input=stdin, capture_output=True, encoding="utf-8"
    )
    if done.returncode:
        said = "\n".join((done.stderr or done.stdout).strip().splitlines()[-8:])
        raise InputError(f"{failure}. It said:\n{said}")
    return done.stdout
