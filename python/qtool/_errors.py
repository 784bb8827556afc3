"""What the program's exit statuses and warnings become."""

from typing import Any


class Error(Exception):
    """The program failed. The message is its own."""


class UsageError(Error, ValueError):
    """A keyword or its value is wrong, whatever the files hold."""


class MissedError(Error):
    """The work was done, but missed an accuracy budget or a target's rule. `result` holds it."""

    result: Any


class QtoolWarning(UserWarning):
    """A warning from the program, such as that the samples are too few."""
