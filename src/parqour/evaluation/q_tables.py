"""Reading somebody's Q-table, whose axes or keys can mean more than one thing."""

import math
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from parqour.arrays import Floats
from parqour.errors import InputError
from parqour.kinds.base import QAxes


class QTable(NamedTuple):
    q: Floats  # [states, actions]
    # What else an array of that shape could mean, by the names of its axes.
    other_readings: dict[str, Floats]


def read_q_table(path: Path) -> Floats:
    try:
        return np.array(np.lib.format.open_memmap(path, "r"))
    except (ValueError, EOFError):
        raise InputError(
            f"{path}: this is no run folder, nor a .npy array of numbers. Save a Q-table as an "
            "array of [states, actions] with numpy.save, or pass it to parqour.grade in Python."
        ) from None


def as_q_table(axes: QAxes, table: ArrayLike | Mapping) -> QTable:
    try:
        q = _from_mapping(axes, table) if isinstance(table, Mapping) else np.asarray(table)
    except InputError:
        raise
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"the Q-table is no plain array of numbers: {error}") from None
    flat, shaped = (axes.states, axes.actions), (*axes.shape, axes.actions)
    if q.dtype.kind not in "fiub" or q.shape not in (flat, shaped if axes.shape else flat):
        names = "rows, columns" if axes.is_map else "each part of an observation"
        also = f", or {list(shaped)} for [{names}, actions]" if len(axes.shape) > 1 else ""
        swapped = axes.is_map and q.shape == (*axes.shape[::-1], axes.actions)
        fix = " If that is [x, y, action], pass q.transpose(1, 0, 2)." if swapped else ""
        raise InputError(
            f"the policy does not fit the world: a Q-table for it is numbers of shape {list(flat)} "
            f"for [states, actions]{also}, and this is {q.dtype} of shape {list(q.shape)}.{fix}"
        )
    orders = {"[x, y, action]": (1, 0, 2), "[action, row, column]": (1, 2, 0)}
    others = {
        name: q.transpose(order).reshape(flat).astype(float)
        for name, order in (orders.items() if axes.is_map and q.ndim == 3 else ())
        if q.transpose(order).shape == shaped
    }
    return QTable(q.reshape(flat).astype(float), others)


def _from_mapping(axes: QAxes, table: Mapping) -> Floats:
    """Read {state: values}, {state: action} or {(state, action): value}.

    A state is an observation, or on a map also (row, column).
    """
    readings, faults = {}, []
    for name, read in (("state", _by_state), ("pair", _by_pair)):
        q, by_cell = _unlisted(axes, table), False
        try:
            for key, entry in table.items():
                by_cell |= read(axes, q, key, entry)
            readings[name] = q.reshape(*axes.shape, -1) if by_cell else q
        except (LookupError, TypeError, ValueError):
            faults.append(key)
    if not readings:
        cells = " A state is a cell's number or its (row, column)." if axes.is_map else ""
        raise InputError(
            f"the Q-table's entry for {max(faults, key=list(table).index)!r} does not fit. Map "
            f"each of the {axes.states} states to {axes.actions} values or to an action, or each "
            f"(state, action) to a value.{cells}"
        )
    if "pair" in readings and _could_be_actions_by_cell(axes, table):
        raise InputError(
            "this dictionary is ambiguous: it could map cells to actions, or be "
            "{(state, action): value}. Key it by each cell's number, row * columns + column, and "
            "give an action or a list of values."
        )
    return readings["pair" if "pair" in readings else "state"]


def _could_be_actions_by_cell(axes: QAxes, table: Mapping) -> bool:
    if not (axes.is_map and table and all(len(key) == 2 and np.isscalar(key[0]) for key in table)):
        return False
    reach, entries = np.max(list(table), axis=0), np.array(list(table.values()))
    on_map = (reach < axes.shape).all() or (reach < axes.shape[::-1]).all()
    are_actions = np.isin(entries - axes.first_action, range(axes.actions)).all()
    return bool(
        on_map and are_actions and (entries.dtype.kind != "f" or 2 * len(table) > axes.states)
    )


def _unlisted(axes: QAxes, table: Mapping) -> Floats:
    """Return a table full of what the dictionary gives for a key that it lacks, or else of 0."""
    q = np.zeros((axes.states, axes.actions))
    with suppress(AttributeError, TypeError, ValueError):
        q[:] = table.default_factory()  # type: ignore[attr-defined]
    return q


def _by_state(axes: QAxes, q: Floats, key: Any, entry: Any) -> bool:
    state, by_cell = _state(axes, key)
    if isinstance(entry, Mapping):
        for action, value in entry.items():
            q[state, _action(axes, action)] = value
    elif np.shape(entry) == (axes.actions,):
        q[state] = entry
    else:
        q[state] = np.arange(axes.actions) == _action(axes, entry)
    return by_cell


def _by_pair(axes: QAxes, q: Floats, key: Any, entry: Any) -> bool:
    *parts, action = key
    state, by_cell = _state(axes, parts[0] if len(parts) == 1 else tuple(parts))
    q[state, _action(axes, action)] = float(entry)
    return by_cell


def _state(axes: QAxes, key: Any) -> tuple[int, bool]:
    if axes.is_map and isinstance(key, tuple):
        return int(np.ravel_multi_index(key, axes.shape)), True
    state = axes.state_of(key)
    if not 0 <= state < axes.states or (isinstance(key, float) and not key.is_integer()):
        raise IndexError
    return state, False


def _action(axes: QAxes, action: Any) -> int:
    if np.ndim(action) or not 0 <= action - axes.first_action < axes.actions or action % 1:
        raise IndexError
    return math.floor(action) - axes.first_action
