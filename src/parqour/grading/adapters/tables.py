"""Somebody's Q-table or policy, whose axes or keys can mean more than one thing."""

import math
from collections.abc import Mapping
from contextlib import suppress
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from parqour._util.arrays import Floats
from parqour._util.sheets import rows_in
from parqour.errors import InputError
from parqour.worlds.encoding import QAxes

_SYNONYMS = {
    "left": ("l", "<", "←", "west"),
    "right": ("r", ">", "→", "east"),
    "up": ("u", "^", "↑", "north"),
    "down": ("d", "v", "↓", "south"),
}


class TransposedError(InputError):
    """A table's shape fits the world only with its axes in another order."""


class Table(NamedTuple):
    q: Floats  # [states, actions]. For a policy it is 1 at the action taken, or NaN where none is.
    has_values: bool = True
    # What else an array of that shape could mean, by the names of its axes.
    other_readings: dict[str, Floats] = {}


def as_table(axes: QAxes, table: Any) -> Table:
    if hasattr(table, "detach"):
        table = table.detach().cpu()
    if hasattr(table, "to_csv"):  # As an array, a pandas table would lose its labels.
        from parqour.grading.adapters.table_sheets import table_in

        table = table_in(rows_in(table.to_csv(lineterminator="\n")), axes)
    if isinstance(table, Mapping):
        q, has_values = _from_mapping(axes, table)
        return _from_array(axes, q)._replace(has_values=has_values)
    try:
        array = np.asarray(table)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"the Q-table is no plain array of numbers: {error}") from None
    if array.dtype == object and not array.ndim:
        raise InputError(
            f"a {type(table).__name__} is no agent. Pass a function of the observation, a model, "
            "a Q-table or a run."
        )
    is_policy = array.shape in ((axes.states,), axes.shape, (axes.states, 1))
    if is_policy and array.shape != (axes.states, axes.actions) and array.ndim:
        return Table(_from_policy(axes, array.ravel()), has_values=False)
    return _from_array(axes, array)


def _from_array(axes: QAxes, q: np.ndarray) -> Table:
    flat, shaped = (axes.states, axes.actions), (*axes.shape, axes.actions)
    if q.dtype.kind not in "fiub" or q.shape not in (flat, shaped if axes.shape else flat):
        names = "rows, columns" if axes.is_map else "each part of an observation"
        also = f", or {list(shaped)} for [{names}, actions]" if len(axes.shape) > 1 else ""
        fixes: dict[tuple[int, ...], str] = {flat[::-1]: " If that is [actions, states], pass q.T."}
        if axes.is_map:
            fixes[axes.shape[::-1]] = " If that is a policy by [x, y], pass its transpose."
            fixes[axes.actions, *axes.shape] = (
                " If that is [action, row, column], pass q.transpose(1, 2, 0)."
            )
            fixes[*axes.shape[::-1], axes.actions] = (
                " If that is [x, y, action], pass q.transpose(1, 0, 2)."
            )
        fix = fixes.get(q.shape, "") if q.dtype.kind in "fiub" else ""
        raise (TransposedError if fix else InputError)(
            f"the policy does not fit the world: a Q-table for it is numbers of shape {list(flat)} "
            f"for [states, actions]{also}, and this is {q.dtype} of shape {list(q.shape)}.{fix}"
        )
    orders = {"[x, y, action]": (1, 0, 2), "[action, row, column]": (1, 2, 0)}
    others = {
        name: q.transpose(order).reshape(flat).astype(float)
        for name, order in (orders.items() if axes.is_map and q.ndim == 3 else ())
        if q.transpose(order).shape == shaped
    }
    return Table(q.reshape(flat).astype(float), True, others)


def _from_policy(axes: QAxes, entries: np.ndarray) -> Floats:
    """Whatever names no action stands for a state with none, such as a wall or a goal."""
    if entries.dtype.kind == "f" and np.nan_to_num(entries % 1).any():
        raise InputError(
            "it has one number for each state, and they are not actions. State values alone "
            f"cannot be graded. Give {axes.actions} Q-values, or an action, for each state."
        )
    q = np.full((axes.states, axes.actions), np.nan)
    for state, entry in enumerate(entries.tolist()):
        with suppress(LookupError, TypeError):
            q[state] = np.arange(axes.actions) == action_number(axes, entry, state)
    return q


def _from_mapping(axes: QAxes, table: Mapping) -> tuple[Floats, bool]:
    """Read {state: values}, {state: action} or {(state, action): value}, and say if it has values.

    A state is an observation, or on a map also (row, column).
    """
    readings, faults = {}, []
    if not table and not hasattr(table, "default_factory"):
        raise InputError("the Q-table is empty.")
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
    if "state" in readings and _could_be_rows_of_actions(axes, table):
        raise InputError(
            "this dictionary is ambiguous: it could be a policy, with an entry for each row or "
            "column of the map, or the Q-values of a few states. Give a policy as a list of rows."
        )
    if "pair" in readings:
        return readings["pair"], True
    return readings["state"], not (table and all(map(np.isscalar, table.values())))


def _could_be_actions_by_cell(axes: QAxes, table: Mapping) -> bool:
    numbered = (len(key) == 2 and all(isinstance(n, Integral) for n in key) for key in table)
    if not (axes.is_map and table and all(numbered)):
        return False
    reach, entries = np.max(list(table), axis=0), np.array(list(table.values()))
    on_map = (reach < axes.shape).all() or (reach < axes.shape[::-1]).all()
    are_actions = np.isin(entries - axes.first_action, range(axes.actions)).all()
    return bool(
        on_map and are_actions and (entries.dtype.kind != "f" or 2 * len(table) > axes.states)
    )


def _could_be_rows_of_actions(axes: QAxes, table: Mapping) -> bool:
    if not (axes.is_map and len(table) < axes.states and set(table) == set(range(len(table)))):
        return False
    with suppress(ValueError, TypeError):
        rows = [[*row.values()] if isinstance(row, Mapping) else row for row in table.values()]
        if (entries := np.nan_to_num(np.array(rows, float))).shape in (
            axes.shape,
            axes.shape[::-1],
        ):
            return bool(entries.any() and np.isin(entries, range(axes.actions)).all())
    return False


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
            q[state, action_number(axes, action, state)] = value
    elif np.shape(entry) == (axes.actions,):
        q[state] = entry
    else:
        q[state] = np.arange(axes.actions) == action_number(axes, entry, state)
    return by_cell


def _by_pair(axes: QAxes, q: Floats, key: Any, entry: Any) -> bool:
    *parts, action = key if isinstance(key, tuple) else ()
    state, by_cell = _state(axes, parts[0] if len(parts) == 1 else tuple(parts))
    q[state, action_number(axes, action, state)] = float(entry)
    return by_cell


def _state(axes: QAxes, key: Any) -> tuple[int, bool]:
    if axes.is_map and isinstance(key, tuple):
        return int(np.ravel_multi_index(key, axes.shape)), True
    state = axes.state_names.index(key) if key in axes.state_names else axes.state_of(key)
    if not 0 <= state < axes.states or (isinstance(key, float) and not key.is_integer()):
        raise IndexError
    return state, False


def action_number(axes: QAxes, action: Any, state: int | None = None) -> int:
    """Return the column of an action, given its number or its name. Or raise LookupError."""
    if isinstance(action, str):
        word, names = action.strip().lower(), axes.action_names(state)
        for column, name in enumerate(name.lower() for name in names):
            if word == name or word in _SYNONYMS.get(name, ()):
                return column
        action = int(word) if word.isdecimal() and len(word) < 10 else math.nan
    if np.ndim(action) or not 0 <= action - axes.first_action < axes.actions or action % 1:
        raise IndexError
    return math.floor(action) - axes.first_action
