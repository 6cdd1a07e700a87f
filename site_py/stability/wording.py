"""Numbers as people read them, the same in captions, tables and the terminal."""

import math
from collections.abc import Sequence

MEASURE_NAMES = {
    "val_loss": "Validation loss",
    "max_score": "Largest score",
    "entropy": "Attention entropy",
    "log_z": "log Z",
}

_SUPERSCRIPT = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def figure(value: float, decimals: int = 2) -> str:
    """2.36, 26.4, 15,800 or 3.1×10⁷: fewer decimals as the value grows."""
    size = abs(value)
    if not math.isfinite(size):
        return "overflowed"
    if size >= 1e6:
        return scientific(value)
    shown = 0 if size >= 99.95 else 1 if size >= 9.995 else decimals
    return f"{value:z,.{shown}f}".replace("-", "−")


def scientific(value: float) -> str:
    mantissa, exponent = f"{value:.1e}".split("e")
    return f"{mantissa.replace('-', '−')}×10{str(int(exponent)).translate(_SUPERSCRIPT)}"


def precise(value: float) -> str:
    """Like `figure`, but a small value keeps its digits instead of rounding to zero."""
    if value == 0:
        return "0"
    return scientific(value) if abs(value) < 0.001 else figure(value, 3)


def plural(count: int, noun: str, ending: str = "s") -> str:
    return f"{count:,} {noun}{'' if count == 1 else ending}"


def capital(words: str) -> str:
    """Names such as z-loss and β₂ keep their case."""
    keeps_its_case = words.startswith(("z-loss", "bfloat16", "float", "β", "ε"))
    return words if keeps_its_case else words[:1].upper() + words[1:]


def sentence(clause: str) -> str:
    return f"{capital(clause)}."


def listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def duration(seconds: float) -> str:
    """Rounded, as befits an estimate."""
    if seconds < 57.5:
        return plural(max(5, 5 * round(seconds / 5)), "second")
    if seconds < 150:
        return plural(10 * round(seconds / 10), "second")
    if seconds < 5400:
        return plural(round(seconds / 60), "minute")
    return plural(round(seconds / 3600), "hour")


def tick(value: float) -> str:
    """A round number, short enough for an axis: 0.01, 1,000 or 10⁶."""
    if value == 0 or 0.001 <= abs(value) < 1e5:
        return f"{value:z,.6g}".replace("-", "−")
    return scientific(value).replace(".0×", "×").removeprefix("1×")


def visible(text: str) -> str:
    return text.replace(" ", "␣").replace("\n", "↵")


def printable(text: str) -> str:
    """An escape sequence or a line break in a name could rewrite the screen."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def columns(rows: Sequence[Sequence[str]]) -> str:
    """A table for the terminal."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
