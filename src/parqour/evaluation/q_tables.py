"""Reading somebody's Q-table, whose axes or keys can mean more than one thing."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from parqour.arrays import Floats
from parqour.errors import InputError
from parqour.kinds.base import QAxes


class QTable(NamedTuple):
    q: Floats  # [states, actions]
    # On a square map, what the same table would mean if its cells were (x, y).
    transposed: Floats | None = None


def read_q_table(path: Path) -> Floats:
    try:
        return np.array(np.lib.format.open_memmap(path, "r"))
    except (ValueError, EOFError):
        raise InputError(
            f"{path}: this is no run folder, nor a .npy array of numbers. Save a Q-table as an "
            "array of [states, actions] with numpy.save, or pass it to parqour.grade in Python."
        ) from None


def as_q_table(axes: QAxes, table: ArrayLike | Mapping) -> QTable:
    q = _from_mapping(axes, table) if isinstance(table, Mapping) else np.asarray(table)
    flat, shaped = (axes.states, axes.actions), (*axes.shape, axes.actions)
    if q.dtype.kind not in "fiub" or q.shape not in (flat, shaped if axes.shape else flat):
        names = "rows, columns" if axes.is_map else "each part of an observation"
        also = f", or {list(shaped)} for [{names}, actions]" if len(axes.shape) > 1 else ""
        swapped = axes.is_map and q.shape == (*axes.shape[::-1], axes.actions)
        raise InputError(
            f"the policy does not fit the world: a Q-table for it is numbers of shape {list(flat)} "
            f"for [states, actions]{also}, and this is {q.dtype} of shape {list(q.shape)}."
            + " If that is [x, y, action], pass q.transpose(1, 0, 2)."
            * swapped
        )
    square = axes.is_map and q.ndim == 3 and q.shape[0] == q.shape[1]
    transposed = q.swapaxes(0, 1).reshape(flat).astype(float) if square else None
    return QTable(q.reshape(flat).astype(float), transposed)


def _from_mapping(axes: QAxes, table: Mapping) -> Floats:
    """Read {state: values}, {state: action} or {(state, action): value}. What is left out is 0.

    A state is an observation, or on a map also (row, column).
    """
    readings, faults = {}, []
    for name, read in (("state", _by_state), ("pair", _by_pair)):
        q, by_cell = np.zeros((axes.states, axes.actions)), False
        try:
            for key, entry in table.items():
                by_cell |= read(axes, q, key, entry)
            readings[name] = q.reshape(*axes.shape, -1) if by_cell else q
        except (LookupError, TypeError, ValueError):
            faults.append(key)
    if not readings:
        raise InputError(
            f"the Q-table's entry for {max(faults, key=list(table).index)!r} does not fit. Map "
            f"each of the {axes.states} states to {axes.actions} values or to an action, or each "
            "(state, action) to a value."
            + " A state is a cell's number or its (row, column)."
            * axes.is_map
        )
    if len(readings) > 1 and table:
        if not all(isinstance(entry, float | np.floating) for entry in table.values()):
            raise InputError(
                "this dictionary is ambiguous: it could be {(row, column): action} or "
                "{(state, action): value}. Key actions by the cell's number, or make values floats."
            )
        return readings["pair"]
    return next(iter(readings.values()))


def _by_state(axes: QAxes, q: Floats, key: Any, entry: Any) -> bool:
    state, by_cell = _state(axes, key)
    if isinstance(entry, Mapping):
        for action, value in entry.items():
            q[state, _action(axes, action)] = value
    elif np.shape(entry) == (axes.actions,):
        q[state] = entry
    else:
        q[state, _action(axes, entry)] = 1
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
