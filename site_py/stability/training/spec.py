"""A setting's description, from which its flag, its control and its documentation are made."""

from dataclasses import dataclass

from stability.errors import InputError
from stability.wording import capital

Value = bool | int | float | str


@dataclass(frozen=True)
class Spec:
    default: Value
    """Stored experiments leave defaults out, so a released one may never change."""
    label: str
    help: str
    low: float = 0
    high: float = 0
    choices: tuple[str, ...] = ()
    only_with: tuple[str, tuple[str, ...]] | None = None
    """It has an effect only while this other setting has one of these values."""
    usual: float = 0
    """For a guard that 0 turns off, the strength that the lab turns it on with."""

    def __post_init__(self) -> None:
        if type(self.default) in (int, float) and self.high <= self.low:
            raise InputError(
                f"The setting “{self.label}” is a number, so it needs a low and a high."
            )

    @property
    def title(self) -> str:
        return capital(self.label)
