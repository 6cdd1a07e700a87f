"""The one exception that is shown to people as it is."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Something that a person supplied cannot be used. The message names the cause."""


@contextmanager
def naming(field: str) -> Iterator[None]:
    """Says, in any `InputError` raised within, which field or flag it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{field}: {error}") from None
