"""A setting's description, from which its flag, its control and its documentation are made."""

from dataclasses import dataclass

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
    only_with: tuple[str, str] | None = None
    """It has an effect only while this other setting has this value."""
    usual: float = 0
    """For a guard that 0 turns off, the strength that the lab turns it on with."""

    @property
    def title(self) -> str:
        keeps_its_case = self.label in ("z-loss", "β₂") or not self.label.islower()
        return self.label if keeps_its_case else self.label.capitalize()
