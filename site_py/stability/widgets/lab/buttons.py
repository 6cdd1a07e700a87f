"""The buttons that the lab's frames hold."""

from stability.markup import Html, tag


def button(command: str, value: object, *words: str, **attributes: object) -> Html:
    return tag("button", *words, type="button", data_command=command, value=value, **attributes)


def remover(command: str, value: object, what: str) -> Html:
    return button(command, value, "×", aria_label=f"Remove {what}", class_="remove")


def tile(measure: str, title: str, readout: str = "", curves: str = "") -> Html:
    """A measure's small chart. It outlasts the frames that fill it, so that no click is lost."""
    curves = curves or tag("span", data_slot=f"{measure}_tile")
    return tag("button", tag("b", title), readout, curves, type="button", data_large=measure)
