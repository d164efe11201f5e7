"""Finding a Q-table or a policy in a spreadsheet's rows."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

from parqour._util.sheets import (
    Cell,
    Row,
    counts_up,
    cut_to,
    not_a_number,
    used_columns,
    without_blank_ends,
    without_titles,
)
from parqour.errors import InputError
from parqour.grading.adapters.table_headers import (
    Columns,
    action_columns,
    columns_of,
    role_of,
    whole,
)
from parqour.worlds.encoding import QAxes


def table_in(written: list[Row], axes: QAxes) -> Any:
    """Return an array or a dictionary for `as_table`."""
    if axes.is_map and (drawn := _map_in(written, axes)) is not None:
        return drawn
    rows = without_titles(written)
    rows = cut_to(rows, used_columns(rows))
    if _has_a_column_per_state(filled := [row for row in rows if not row.is_blank], axes):
        columns = zip(*(row.cells for row in filled), strict=True)
        rows = [Row(filled[0].line, list(cells)) for cells in columns]
    first = next(index for index, row in enumerate(rows) if not row.is_blank)
    header = rows[first] if _is_header(rows[first], len(rows), axes) else None
    rows = rows if header is None else rows[first + 1 :]
    if not (filled := [row for row in rows if not row.is_blank]):
        raise InputError("it has a header and no rows.")
    roles, values = _by_position(filled, axes) if header is None else columns_of(header, axes)
    if header is None or header.cells[0] == "":
        _check_is_no_map(filled, axes)
    if not (values or "action" in roles):
        return np.array([[_number(row, n) for n in range(len(row.cells))] for row in filled])
    keyed = "state" in roles or _by_cell(roles, axes)
    table: dict[Any, Any] = {}
    key: Any
    entry: Any
    for index, row in enumerate(filled if keyed else _one_per_state(rows, filled, axes)):
        state = _state(row, roles, axes) if keyed else index
        if values:
            key, entry = state, [_number(row, column) for column in values]
        elif "value" in roles:
            key, entry = (state, whole(row.cells[roles["action"]])), _number(row, roles["value"])
        else:
            key, entry = state, row.cells[roles["action"]]
        if key in table:
            raise InputError(f"line {row.line}: {key} has a row already. Keep one of them.")
        table[key] = entry
    if values or "value" in roles:
        return table
    return _as_array([table.get(state, "") for state in range(axes.states)])


def _as_array(cells: list[Any]) -> np.ndarray:
    array = np.array(cells, object)
    return array.astype(float) if all(isinstance(c, float) for c in array.flat) else array


def _map_in(written: list[Row], axes: QAxes) -> np.ndarray | None:
    """Return a cell for each of the map's, if there is one, less any numbers along the sides."""
    readings = {}
    for rows in (written, without_titles(written)):
        # Blanks round the edge are walls if the map needs them, and otherwise a margin.
        for ends in (rows, without_blank_ends(rows), [row for row in rows if not row.is_blank]):
            for cut in (cut_to(ends), cut_to(ends, used_columns(ends))):
                top, side = len(cut) - axes.shape[0], len(cut[0].cells) - axes.shape[1]
                if {top, side} <= {0, 1} and _has_only_numbers_outside(cut, top, side):
                    readings[top, side] = _as_array([row.cells[side:] for row in cut[top:]])
    if len(readings) > 1:
        raise InputError(
            "its first row or column could hold actions or only numbering, as its last is blank. "
            "Delete any numbering and any blanks beyond the map."
        )
    return next(iter(readings.values()), None)


def _has_only_numbers_outside(rows: list[Row], top: int, side: int) -> bool:
    """Whether the first `top` rows and `side` columns merely number the rest."""
    if top:
        keyed = side and rows[0].cells[0] == "state"
        if keyed or not counts_up([_number_in(cell) for cell in rows[0].cells[side:]]):
            return False
    elif _has_roles(rows[0]):
        return False
    return not side or counts_up([_number_in(row.cells[0]) for row in rows[top:]])


def _number_in(title: Cell) -> Cell:
    """Read "V2" or "row 2" as 2."""
    found = re.fullmatch(r"(?i)(?:v|x|y|r|c|row|col|column)[\s_=]*(\d{1,9})", str(title))
    return float(found[1]) if found else title


def _check_is_no_map(rows: list[Row], axes: QAxes) -> None:
    """A policy drawn for another map could pass for the Q-values of a few states."""

    def fits_a_policy(cell: Cell) -> bool:
        return isinstance(cell, str) or np.isnan(cell) or whole(cell) in range(-1, axes.actions + 1)

    few = axes.is_map and len(rows) < axes.states and len(rows[0].cells) > 2
    if few and all(fits_a_policy(cell) for row in rows for cell in row.cells[1:]):
        raise InputError(
            "it has neither a row for each of the {:,} states, nor {} rows of {} actions, as a "
            "policy on this map has. If it lists only some states, give it a header that begins "
            "with state.".format(axes.states, *axes.shape)
        )


def _has_a_column_per_state(rows: list[Row], axes: QAxes) -> bool:
    """pandas saves a dictionary of states so: the header holds states, and each row an action."""
    header, labels = rows[0].cells, {n: row.cells[0] for n, row in enumerate(rows[1:])}
    if header[0] != "" or len(labels) != axes.actions or not action_columns(labels, axes):
        return False
    return not action_columns({n: cell for n, cell in enumerate(header) if n}, axes)


def _one_per_state(rows: list[Row], filled: list[Row], axes: QAxes) -> list[Row]:
    """A blank row is a state with no values, such as a wall, if the count needs it."""
    for kept in (filled, rows, without_blank_ends(rows)):
        if len(kept) == axes.states:
            return kept
    raise InputError(
        f"it has {len(filled):,} rows, and the world has {axes.states:,} states. Give a row for "
        "each, walls and goals too, or add a column called state."
    )


def _has_roles(row: Row) -> bool:
    return any(len(str(cell)) > 2 and role_of(cell) for cell in row.cells)


def _is_header(row: Row, count: int, axes: QAxes) -> bool:
    """pandas heads its columns 0, 1, 2 and so on, which could be values but for the extra row."""
    first = row.cells
    numbers = sorted(cell for cell in first if isinstance(cell, float))
    if count > axes.states and numbers == list(range(len(first))):
        return len(first) > 1 or count == axes.states + 1
    if len(first) == 1:
        return role_of(first[0]) is not None
    words = [cell for cell in first[1:] if isinstance(cell, str) and cell]
    corner, titles = first[0], [whole(cell) for cell in first[1:] if cell != ""]
    is_corner = role_of(corner) == "state" or not re.search(r"\d|nan|inf", str(corner))
    are_labels = len(set(titles)) == len(titles) and not any(isinstance(t, float) for t in titles)
    labelled = is_corner and are_labels and corner not in axes.state_names
    return labelled or _has_roles(row) or len(words) > max(1, (len(first) - 1) // 2)


def _by_position(rows: list[Row], axes: QAxes) -> Columns:
    width = len(rows[0].cells)
    before = width - axes.actions
    if before == 0:
        return Columns({}, list(range(width)))
    if width == 3 and len(rows) > axes.states:
        return Columns({"state": 0, "action": 1, "value": 2})
    if before == 1:
        return Columns({"state": 0}, list(range(1, width)))
    if before == 2 and axes.is_map:
        return Columns({"row": 0, "column": 1}, list(range(2, width)))
    if width == 3:
        return Columns({"state": 0, "action": 1, "value": 2})
    return Columns({1: {"action": 0}, 2: {"state": 0, "action": 1}}.get(width, {}))


def _by_cell(roles: dict[str, int], axes: QAxes) -> bool:
    return axes.is_map and {"row", "column"} <= roles.keys()


def _state(row: Row, roles: dict[str, int], axes: QAxes) -> int:
    parts = ("row", "column") if _by_cell(roles, axes) else ("state",)
    cells = [whole(row.cells[roles[role]]) for role in parts]
    if cells[0] in axes.state_names:
        return axes.state_names.index(str(cells[0]))
    text = re.sub(r"np\.\w+", "", " ".join(map(str, cells)))
    numbers = [int(n) for n in re.findall(r"-?\d{1,12}", text)]
    if re.match(r"(?i)\W*(x|col|column)[\W_]*\d", text):
        numbers.reverse()
    with suppress(ValueError, LookupError, TypeError):
        if axes.is_map and len(numbers) == 2 and not isinstance(cells[0], float):
            return int(np.ravel_multi_index(numbers, axes.shape))
        if len(numbers) == len(cells) == 1 and 0 <= (n := axes.state_of(numbers[0])) < axes.states:
            return n
    raise InputError(
        f"line {row.line}: there is no state {', '.join(map(str, cells)):.40}. States count from "
        f"0 to {axes.states - 1:,}."
    )


def _number(row: Row, column: int) -> float:
    """A blank is NaN, which does no harm where no agent acts."""
    if isinstance(cell := row.cells[column], str) and cell:
        raise not_a_number(row.line, cell)
    return np.nan if cell == "" else float(cell)
