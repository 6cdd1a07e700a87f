"""The one exception that is shown to people as it is."""


class InputError(ValueError):
    """Something that a person supplied cannot be used. The message names the cause."""
