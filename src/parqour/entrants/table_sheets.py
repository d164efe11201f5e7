"""Finding a Q-table or a policy in a spreadsheet's rows."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

from parqour.entrants.tables import action_number
from parqour.errors import InputError
from parqour.kinds.base import QAxes
from parqour.sheets import Row, not_a_number, without_titles

_ROLES = {
    **dict.fromkeys(("state", "s", "cell", "index", "id", "observation", "obs", ""), "state"),
    **dict.fromkeys(("row", "y", "i"), "row"),
    **dict.fromkeys(("column", "col", "x", "j"), "column"),
    **dict.fromkeys(("action", "a", "policy", "best", "best action"), "action"),
    **dict.fromkeys(("q", "value", "q value", "qvalue"), "value"),
}


def table_in(rows: list[Row], axes: QAxes) -> Any:
    """Return an array or a dictionary for `as_table`."""
    rows = without_titles(rows)
    if axes.is_map and (len(rows), len(rows[0].cells)) == axes.shape and not _has_roles(rows[0]):
        return _plain_if_numbers(np.array([row.cells for row in rows], object))
    header = rows.pop(0) if _is_header(rows, axes) else None
    if not rows:
        raise InputError("it has a header and no rows.")
    roles, values = _by_position(rows, axes) if header is None else _by_name(header, axes)
    if not (values or "action" in roles):
        return np.array([[_number(row, n) for n in range(len(row.cells))] for row in rows])
    keyed = "state" in roles or {"row", "column"} <= roles.keys()
    if not keyed and len(rows) != axes.states:
        raise InputError(
            f"it has {len(rows):,} rows, and the world has {axes.states:,} states. Give a row for "
            "each, walls and goals too, or add a column called state."
        )
    table: dict[Any, Any] = {}
    key: Any
    entry: Any
    for index, row in enumerate(rows):
        state = _state(row, roles, axes) if keyed else index
        if values:
            key, entry = state, [_number(row, column) for column in values]
        elif "value" in roles:
            key, entry = (state, _whole(row.cells[roles["action"]])), _number(row, roles["value"])
        else:
            key, entry = state, row.cells[roles["action"]]
        if key in table:
            raise InputError(f"line {row.line}: {key} has a row already. Keep one of them.")
        table[key] = entry
    if values or "value" in roles:
        return table
    return _plain_if_numbers(np.array([table.get(s, "") for s in range(axes.states)], object))


def _plain_if_numbers(cells: np.ndarray) -> np.ndarray:
    return cells.astype(float) if all(isinstance(c, float) for c in cells.flat) else cells


def _role(title: float | str) -> str | None:
    return _ROLES.get(re.sub(r"[\W_]+", " ", str(title).lower()).strip())


def _has_roles(row: Row) -> bool:
    return any(len(str(cell)) > 2 and _role(cell) for cell in row.cells)


def _is_header(rows: list[Row], axes: QAxes) -> bool:
    """pandas heads its columns 0, 1, 2 and so on, which could be values but for the extra row."""
    first = rows[0].cells
    if len(rows) == axes.states + 1 and first == list(range(len(first))):
        return True
    if len(first) == 1:
        return _role(first[0]) is not None
    words = [cell for cell in first[1:] if isinstance(cell, str) and cell]
    counts = first[1:] == list(range(len(first) - 1)) and _role(first[0]) == "state"
    return counts or _has_roles(rows[0]) or len(words) > max(1, (len(first) - 1) // 2)


def _by_position(rows: list[Row], axes: QAxes) -> tuple[dict[str, int], list[int]]:
    """Return the column with each role, and that of each action's values."""
    width = len(rows[0].cells)
    before = width - axes.actions
    if before == 0:
        return {}, list(range(width))
    if width == 3 and len(rows) > axes.states:
        return {"state": 0, "action": 1, "value": 2}, []
    if before == 1:
        return {"state": 0}, list(range(1, width))
    if before == 2 and axes.is_map:
        return {"row": 0, "column": 1}, list(range(2, width))
    if width == 3:
        return {"state": 0, "action": 1, "value": 2}, []
    return {1: {"action": 0}, 2: {"state": 0, "action": 1}}.get(width, {}), []


def _by_name(row: Row, axes: QAxes) -> tuple[dict[str, int], list[int]]:
    header, roles = row.cells, dict[str, int]()
    named: dict[int, int] = {}
    rest = []
    for column, title in enumerate(header):
        word = re.sub(
            r"(?i)^(q\W*s\W+|q[\W_]+|q(?=\d)|a(ction)?[\W_]*(?=\d))|\)$", "", str(_whole(title))
        )
        with suppress(LookupError):
            # Our own files have a column v, which is no arrow.
            named[action_number(axes, word if word != "v" else "")] = column
        if (role := _role(title)) and column not in named.values() and (title or not column):
            roles[role] = column
        elif title not in ("", "v", "place"):
            rest.append(column)
    if len(named) == axes.actions:
        return roles, [named[action] for action in range(axes.actions)]
    if len(rest) == axes.actions and all(_is_unnamed(header[column]) for column in rest):
        return roles, rest
    if "action" in roles and not named:
        return roles, []
    if len(header) == 1:
        return {"action": 0}, []
    raise InputError(
        f"line {row.line}: the header should name a column for each action "
        f"({', '.join(axes.action_names(None)):.100}), or the columns state, action and value."
    )


def _is_unnamed(title: float | str) -> bool:
    """Such columns are taken in order. Names that are unknown here could be in any."""
    return bool(re.search(r"\d", str(title)))


def _whole(cell: float | str) -> float | str:
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _state(row: Row, roles: dict[str, int], axes: QAxes) -> int:
    by_cell = axes.is_map and {"row", "column"} <= roles.keys()
    cells = [
        _whole(row.cells[roles[role]]) for role in (("row", "column") if by_cell else ("state",))
    ]
    if cells[0] in axes.state_names:
        return axes.state_names.index(str(cells[0]))
    numbers = [int(n) for n in re.findall(r"-?\d{1,12}", " ".join(map(str, cells)))]
    with suppress(ValueError, LookupError, TypeError):
        if axes.is_map and len(numbers) == 2 and not isinstance(cells[0], float):
            return int(np.ravel_multi_index(numbers, axes.shape))
        if len(numbers) == 1 and 0 <= (state := axes.state_of(numbers[0])) < axes.states:
            return state
    raise InputError(
        f"line {row.line}: there is no state {', '.join(map(str, cells)):.40}. States count from "
        f"0 to {axes.states - 1:,}."
    )


def _number(row: Row, column: int) -> float:
    """A blank is NaN, which does no harm where no agent acts."""
    if isinstance(cell := row.cells[column], str) and cell:
        raise not_a_number(row.line, cell)
    return np.nan if cell == "" else float(cell)
