"""The macros that pages may use. An unknown name or a bad argument fails the build."""

import json
import re
from typing import Any

from jinja2 import Environment, StrictUndefined, TemplateError

from stability.errors import InputError
from stability.experiments import catalogue, recordings, summaries
from stability.model.parameters import parameter_count
from stability.model.probes import UNIFORM_ENTROPY
from stability.site import excerpts, tables, widget_html
from stability.training import guards
from stability.training.corpus import alice
from stability.widgets.markup import swatch, tag
from stability.widgets.widget import find
from stability.wording import figure

# Markdown would mangle a widget's HTML, so it goes in afterwards, in place of this comment.
_PLACEHOLDER = re.compile(r"<!-- widget: (\w+) -->")


def widget(name: str) -> str:
    return f"<!-- widget: {name} -->"


def show(name: str, words: str, play: bool = False, **controls: object) -> str:
    """Words in the prose that set a widget's controls when they are clicked."""
    if unknown := controls.keys() - find(name).defaults.keys():
        raise InputError(f"The widget {name} has no control {', '.join(unknown)}.")
    values = json.dumps({control: str(value) for control, value in controls.items()})
    return tag("a", words, href=f"#{name}", data_set=values, data_play="" if play else None)


def run(name: str, words: str) -> str:
    """Words that stand for a run, marked with its colour."""
    return swatch(f"run-{catalogue.VARIANTS[name].name}", words)


def _environment() -> Environment:
    # Markdown's `{#id}` must not open a comment.
    environment = Environment(
        undefined=StrictUndefined, comment_start_string="{##", keep_trailing_newline=True
    )
    macros: dict[str, Any] = {
        "widget": widget,
        "show": show,
        "run": run,
        "code": excerpts.code,
        "tables": tables,
        "catalogue": catalogue,
        "guards": guards,
        "corpus": alice(),
        "parameter_count": parameter_count,
        "uniform_entropy": UNIFORM_ENTROPY,
        "final": summaries.final,
        "over_seeds": summaries.over_seeds,
        "divergences": summaries.divergences,
        "reaches": summaries.reaches,
        "load": recordings.load,
        "rise": summaries.rise,
        "outlier_ratio": summaries.outlier_ratio,
    }
    environment.globals |= macros
    environment.filters |= {"figure": figure, "count": "{:,}".format}
    return environment


def expand(markdown: str, source: str) -> str:
    try:
        return _environment().from_string(markdown).render()
    except (TemplateError, InputError, LookupError, AttributeError, TypeError) as error:
        raise InputError(f"{source}: {type(error).__name__}: {error}") from error


def widgets_in(page: str) -> list[str]:
    return _PLACEHOLDER.findall(page)


def insert_widgets(page: str) -> str:
    return _PLACEHOLDER.sub(lambda match: widget_html.render(match[1]), page)
