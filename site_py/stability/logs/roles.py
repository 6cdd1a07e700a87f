"""Which column is which, by its name."""

import re
from collections.abc import Iterable, Mapping

from stability.logs.formats.console import BAR

ROLES = {"step": "step", "loss": "loss", "grad_norm": "gradient norm", "rate": "rate"}
"""Those that a reader can choose, and how they are spoken of."""

Choices = Mapping[str, str]
"""A column's name by its role. A role that is left out is found by name."""

# The first pattern that fits a whole name, as `_words` gives it, is the best.
_PATTERNS = {
    "step": (
        r"(.* )?global steps?( max steps)?|num updates|current steps|(train\w* |optim\w* )step",
        r"steps?|iter(ation)?s?|s|it|updates",
        r"(?!(.* )?(max|total|warmup|per|time|skipped|nan|ms|save|logging|accum\w*) ).* "
        r"(step|iter(ation)?)",
        r"(.* )?(consumed|seen|total|num) (tokens|samples)|tokens?( seen)?|samples",
        re.escape(BAR),
        r"batch( idx)?|(.* )?epochs?|update",
    ),
    "loss": (
        r"(train\w* )?(lm|ce|crossentropy|cross entropy) ?loss",
        r"(train\w* )?loss( step| train\w*)?|trl|(.* )?global avg loss",
        r"(.* )?(train\w*|total|batch) ?loss( step)?",
        r"(?!.*\b(z|aux\w*|balanc\w+|kl|max|min|best)\b)(.* )?loss",
        r".*loss.*|(train\w* )?(nll|cross ?entropy|ce|cost|objective)",
    ),
    "grad_norm": (
        r"(train\w* |optim\w* )?(total |global )?(grad(ient)?s? ?(l?2 )?norm|gnorm)( total"
        r"| step)?|norm",
        r"(?!.*\b(clip\w*|max)\b).*(grad.*norm|gnorm).*",
    ),
    "rate": (
        r"(train\w* |optim\w* )?(lr|learning ?rate)",
        r"(?!.*\b(min|max)\b)(.* )?(lr|learning ?rate)( .*)?",
    ),
    "update_norm": (r"(.* )?update norm",),
    "max_score": (
        r"(.* )?(max|largest) (attention |attn )?(score|logit)s?|(.* )?attn logits? max",
    ),
    "log_z": (r"(.* )?log ?z",),
    "skipped": (r"(.* )?skipped",),
}
_HELD_OUT = re.compile(r"\b(val|valid\w*|eval\w*|test|dev|tel)\b|(val|eval|test)loss")
_NOT_A_LOSS = re.compile(r"\b(scale|scaler|scaling|coeff?\w*|weight|every|window|time)\b")


def _words(name: str) -> str:
    return " ".join(re.findall(r"[a-z]+|\d+", name.lower()))


def is_held_out(name: str) -> bool:
    return bool(_HELD_OUT.search(_words(name)))


def rank(role: str, name: str) -> int | None:
    """0 for the likeliest name, and None for one that is not of this role."""
    words = _words(name)
    if (is_held_out(name) and role != "step") or (role == "loss" and _NOT_A_LOSS.search(words)):
        return None
    fits = (place for place, each in enumerate(_PATTERNS[role]) if re.fullmatch(each, words))
    return next(fits, None)


def candidates(role: str, names: Iterable[str]) -> list[str]:
    """The likeliest first."""
    ranks = {name: place for name in names if (place := rank(role, name)) is not None}
    return sorted(ranks, key=ranks.__getitem__)
