"""Runs in Pyodide: compiles the standard library and NumPy, so that no reader's browser has to."""

import importlib.util
import marshal
import re
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

WORK = Path("/mnt/0")

# Tests, headers, stubs, and the subpackages that NumPy imports only on request.
UNUSED_NUMPY = re.compile(
    r"/(tests|include|f2py|fft|random|testing|ma|polynomial|_pyinstaller|_core/lib)/"
    r"|_tests\.|/_simd\.|lapack_lite|\.(pyi|pxd|typed)$"
)


def precompile(source: Path, target: Path, unused: re.Pattern[str] | None = None) -> None:
    with ZipFile(source) as original, ZipFile(target, "w", ZIP_DEFLATED, compresslevel=9) as out:
        for name in original.namelist():
            if name.endswith("/") or (unused and unused.search(name)):
                continue
            data = original.read(name)
            if name.endswith(".py"):
                # Pyodide's own modules read their docstrings.
                code = compile(data, name, "exec", optimize=0 if "pyodide" in name else 2)
                name, data = (
                    name + "c",
                    importlib.util.MAGIC_NUMBER + bytes(12) + marshal.dumps(code),
                )
            out.writestr(name, data)


precompile(
    WORK / "node_modules/pyodide/python_stdlib.zip", WORK / "public/pyodide/python_stdlib.zip"
)
precompile(next(WORK.glob("numpy-*.whl")), WORK / "public/numpy.zip", UNUSED_NUMPY)
