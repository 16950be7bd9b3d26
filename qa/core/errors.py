"""The one exception that stands for a user's mistake."""


class InputError(ValueError):
    """A file, setting or argument cannot be used. The message names it and says why."""
