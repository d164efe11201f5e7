"""The errors that a user sees."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Something the user gave is wrong. The message names the place and the fix."""


class NoMapError(InputError):
    """A picture was asked for of a world that has no map."""


class DivergedError(ArithmeticError):
    """Training reached NaN or infinity."""


class IncompleteWarning(UserWarning):
    """The work is done and stored, but a picture or a page of it could not be made."""


def describe(error: Exception) -> str:
    """Put an error in one line. The system's own get the file's name first, as ours do."""
    if not isinstance(error, OSError):
        return str(error)
    place = f"{error.filename2 or error.filename}: " if error.filename else ""
    return place + " ".join([f"{error.strerror or error}.", *getattr(error, "__notes__", ())])


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is not a known `what`, and offer the nearest one or list them all."""
    choices = {choice.lower(): choice for choice in known}
    close = [choices[match] for match in get_close_matches(name[:100].lower(), choices, n=1)]
    fix = f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(choices.values())}."
    return f"unknown {what} {name[:100]!r}. {fix}"


@contextmanager
def blame(place: object) -> Iterator[None]:
    """Put `place` in front of the message of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        error.args = (f"{place}: {error}",)
        raise


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Say what to install if an import inside fails."""
    try:
        yield
    except ImportError as error:
        # Double quotes are the only ones that sh, PowerShell and cmd.exe all understand.
        raise InputError(
            f"This needs Parqour's `{extra}` extra ({error}). In your clone of Parqour, run: "
            f'pip install ".[{extra}]" (with uv: uv sync --inexact --extra {extra})'
        ) from None
