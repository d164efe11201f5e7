"""Checking actions before compiled code trusts them."""

from typing import Any

import numpy as np

from parqour._util.compiled import kernel
from parqour.errors import InputError


def check_action(action: Any, choices: int) -> int:
    plain = type(action) in (int, np.int64) and 0 <= action < choices
    return int(action) if plain else check_actions(action, 1, choices).item()


def check_actions(actions: object, wanted: int, choices: int, first: int = 0) -> np.ndarray:
    """Return `actions` - `first` as int64 [wanted]. Compiled code trusts them to be checked."""
    try:
        array = np.asarray(actions)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"expected a plain array of {wanted} action(s): {error}") from None
    if array.size != wanted or array.dtype.kind not in "iu":
        raise InputError(
            f"expected {wanted} whole-number action(s), one for each observation, "
            f"but got an array of {array.dtype} with shape {array.shape}."
        )
    checked = array.astype(np.int64).reshape(wanted)
    if (place := _count_from(checked, first, choices)) < wanted:
        wrong, last = array.flat[place], first + choices - 1
        raise InputError(f"there is no action {wrong}. Actions here are {first} to {last}.")
    return checked


@kernel
def _count_from(actions: np.ndarray, first: int, choices: int) -> int:
    """Subtract `first` from each, and return how many come before any that is out of range."""
    for place in range(len(actions)):
        actions[place] -= first
        if not 0 <= actions[place] < choices:
            return place
    return len(actions)
