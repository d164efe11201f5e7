"""Copying somebody's agent, so that grading leaves theirs as it was."""

from contextlib import suppress
from copy import copy, deepcopy
from types import MethodType
from typing import Any, TypeVar

Thing = TypeVar("Thing")


def copy_of(thing: Thing) -> Thing:
    """Return a deep copy. It shares only the parts that have no copy, such as a lock."""
    return _copied(thing, {})


def _copied(thing: Any, made: dict[int, Any]) -> Any:
    with suppress(Exception):  # Whatever its own way of being copied raises.
        copied = deepcopy(thing, attempt := dict(made))
        made.update(attempt)
        return copied
    if isinstance(thing, MethodType):
        return MethodType(thing.__func__, _copied(thing.__self__, made))
    if type(thing) in (list, tuple):
        return type(thing)(_copied(part, made) for part in thing)
    try:
        copied = made[id(thing)] = copy(thing)
    except Exception:
        return thing
    parts = copied if isinstance(copied, dict) else getattr(copied, "__dict__", {})
    parts.update({name: _copied(part, made) for name, part in parts.items()})
    return copied
