"""Other people's work that the built site ships, and the text of each one's licence.

A text comes from the package itself where that has one. What a package bundles without its
licence is in `notices/`, and must be looked at again when the package is upgraded.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from zipfile import ZipFile

from stability.paths import PROJECT

NOTICES = Path(__file__).with_name("notices")
_LICENCE_FILE = re.compile(r"licen[cs]e|copying", re.IGNORECASE)

Section = tuple[str, str]
"""What is licensed, and the text."""


@dataclass(frozen=True)
class Work:
    key: str
    name: str
    version: str
    """The one for which this entry and `notices/KEY.txt` were checked."""
    licence: str
    source: str
    covers: tuple[str, ...]
    """How the addresses of its files start."""
    packages: tuple[str, ...] = ()
    """Its npm package, then those of the runtime's packages that it bundles."""


_IN_PYSCRIPT = (
    "polyscript",
    "@webreflection/fetch",
    "@webreflection/idb-map",
    "@webreflection/utils",
    "add-promise-listener",
    "basic-devtools",
    "codedent",
    "coincident",
    "html-escaper",
    "next-resolver",
    "plain-tag",
    "reflected-ffi",
    "sticky-module",
    "to-json-callback",
    "type-checked-collections",
    "weak-id",
)

WORKS = (
    Work(
        "pyodide",
        "Pyodide",
        "314.0.8",
        "MPL 2.0",
        "https://github.com/pyodide/pyodide",
        covers=("runtime/pyodide/",),
        packages=("pyodide",),
    ),
    Work(
        "cpython",
        "CPython",
        "3.14.2",
        "PSF License 2",
        "https://github.com/python/cpython",
        covers=("runtime/pyodide/python_stdlib.zip", "runtime/pyodide/pyodide.asm.wasm"),
    ),
    Work(
        "numpy",
        "NumPy",
        "2.6.0",
        "BSD 3-Clause",
        "https://github.com/numpy/numpy",
        covers=("runtime/numpy",),
    ),
    Work(
        "pyscript",
        "PyScript",
        "0.7.31",
        "Apache 2.0",
        "https://github.com/pyscript/pyscript",
        covers=("runtime/pyscript/",),
        packages=("@pyscript/core", *_IN_PYSCRIPT),
    ),
    Work(
        "plotly",
        "plotly.js",
        "4.1.1",
        "MIT",
        "https://github.com/plotly/plotly.js",
        covers=("runtime/plotly/",),
        packages=("plotly.js-cartesian-dist-min",),
    ),
    Work(
        "reveal",
        "reveal.js",
        "6.0.2",
        "MIT",
        "https://github.com/hakimel/reveal.js",
        covers=("runtime/reveal/",),
        packages=("reveal.js",),
    ),
    Work(
        "katex",
        "KaTeX",
        "0.19.5",
        "MIT; its fonts, OFL 1.1",
        "https://github.com/KaTeX/KaTeX",
        covers=("runtime/katex/",),
        packages=("katex",),
    ),
    Work(
        "dompurify",
        "DOMPurify",
        "3.5.2",
        "Apache 2.0 or MPL 2.0",
        "https://github.com/cure53/DOMPurify",
        covers=("runtime/dompurify/",),
        packages=("dompurify",),
    ),
    Work(
        "nanotar",
        "nanotar",
        "0.3.0",
        "MIT",
        "https://github.com/unjs/nanotar",
        covers=("runtime/nanotar/",),
        packages=("nanotar",),
    ),
    Work(
        "material",
        "Material for MkDocs",
        "9.8.3",
        "MIT; its icons, Apache 2.0 and CC BY 4.0",
        "https://github.com/squidfunk/mkdocs-material",
        covers=("assets/javascripts/", "assets/stylesheets/"),
    ),
    Work(
        "inter",
        "Inter",
        "4.1.1",
        "OFL 1.1",
        "https://github.com/rsms/inter",
        covers=("runtime/fonts.css",),
        packages=("inter-ui",),
    ),
    Work(
        "fira-code",
        "Fira Code",
        "6.2.0",
        "OFL 1.1",
        "https://github.com/tonsky/FiraCode",
        covers=("runtime/fonts.css",),
        packages=("firacode",),
    ),
    Work(
        "source-serif",
        "Source Serif 4",
        "5.3.1",
        "OFL 1.1",
        "https://github.com/adobe-fonts/source-serif",
        covers=("runtime/fonts.css",),
        packages=("@fontsource/source-serif-4",),
    ),
)


def files(runtime: Path) -> dict[str, bytes]:
    """By address: a text for each work, and this project's own."""
    texts = {f"licences/{work.key}.txt": _text(work, runtime).encode() for work in WORKS}
    return texts | {"licences/stability.txt": (PROJECT / "LICENSE").read_bytes()}


def _text(work: Work, runtime: Path) -> str:
    sections = [*_from_npm(work, runtime / "node_modules")]
    if work.key == "numpy":
        sections += _from_wheel(next(runtime.glob("numpy-*.whl")))
    if work.key == "material":
        sections += _from_material()
    parts = [f"{work.name} {work.version}\nIts source code is at {work.source}\n"]
    parts += [f"==== {title} ====\n\n{text.strip()}\n" for title, text in sections]
    parts += [path.read_text(encoding="utf-8") for path in NOTICES.glob(f"{work.key}.txt")]
    # A host may name no encoding for a text file; a browser then goes by this mark.
    return "\ufeff" + "\n".join(parts)


def _from_npm(work: Work, modules: Path) -> Iterator[Section]:
    for name in work.packages:
        found = sorted(p for p in (modules / name).iterdir() if _LICENCE_FILE.match(p.name))
        text = "\n".join(path.read_text(encoding="utf-8") for path in found)
        yield f"{name}, from npm", text or _declared(modules / name)


def _declared(package: Path) -> str:
    about = json.loads((package / "package.json").read_bytes())
    author = f", and names {about['author']} as its author" if "author" in about else ""
    return f"The package has no licence file. It declares the licence {about['license']}{author}."


def _from_wheel(wheel: Path) -> Iterator[Section]:
    with ZipFile(wheel) as archive:
        for name in archive.namelist():
            path = name.partition(".dist-info/licenses/")[2]
            if path and not path.endswith("/"):
                yield path, archive.read(name).decode()


def _from_material() -> Iterator[Section]:
    package = distribution("mkdocs-material")
    yield "Material for MkDocs", package.read_text("licenses/LICENSE") or ""
    icons = Path(str(package.locate_file("material/templates/.icons")))
    for path in ("material/LICENSE", "fontawesome/LICENSE.txt", "octicons/LICENSE"):
        yield f"Icons: {path}", (icons / path).read_text(encoding="utf-8")
