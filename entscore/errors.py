"""The error and the warning that users see."""


class InputError(ValueError):
    """Input that cannot be scored. The message names the cause and the mend."""


class EntScoreWarning(UserWarning):
    """A result was computed, but something about it needs the user's attention."""
