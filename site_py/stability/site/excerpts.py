"""Code excerpts, cut from the source that runs."""

import ast

from stability.errors import InputError
from stability.paths import PACKAGE


def code(file: str, *names: str) -> str:
    """A Markdown code block with these top-level definitions from `file`, a path in the package."""
    path = PACKAGE / file
    if not path.is_file():
        raise InputError(f"There is no source file {file}.")
    source = path.read_text(encoding="utf-8")
    definitions = {
        node.name: ast.get_source_segment(source, node) or ""
        for node in ast.parse(source).body
        if isinstance(node, ast.FunctionDef | ast.ClassDef)
    }
    if missing := [name for name in names if name not in definitions]:
        raise InputError(f"{file} does not define {', '.join(missing)}.")
    body = "\n\n\n".join(definitions[name] for name in names)
    return f'```python title="stability/{file}"\n{body}\n```'


def whole_file(file: str) -> str:
    """A Markdown code block with all of `file`, after its docstring."""
    source = (PACKAGE / file).read_text(encoding="utf-8")
    body = source.splitlines()[ast.parse(source).body[0].end_lineno :]
    return "```python\n" + "\n".join(body).strip() + "\n```"
