"""Reading numbers as people type them, with either decimal mark."""

import re

from stability.errors import InputError

_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(
    r"(?P<whole>[-+]?[1-9]\d{0,2}(?P<gap>[,.'’_\s])\d{3}(?:(?P=gap)\d{3})*)"
    r"(?:(?!(?P=gap))[.,](?P<fraction>\d+))?"
)


def read_number(text: str, whole: bool = False) -> float:
    """0.05, 0,05, 5e-2 or 3,000. `whole` says that a fraction cannot have been meant."""
    typed = text.strip().replace("−", "-")
    if grouped := _GROUPED.fullmatch(typed):
        gap = grouped["gap"]
        digits = grouped["whole"].replace(gap, "")
        if whole or grouped["fraction"] or gap not in ",." or typed.count(gap) > 1:
            return float(f"{digits}.{grouped['fraction'] or 0}")
        if gap == ",":
            fraction = float(typed.replace(",", "."))
            raise InputError(f"“{typed}” could mean {fraction:g} or {digits}. Type one of those.")
    if whole and re.fullmatch(r"\d+,\d+", typed):
        raise InputError(f"“{typed}” is not a whole number: a comma must be followed by 3 digits.")
    if _PLAIN.fullmatch(pointed := typed.replace(",", ".")):
        return float(pointed)
    raise InputError(f"“{typed[:20]}” is not a number." if typed else "The field is empty.")
