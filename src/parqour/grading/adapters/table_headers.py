"""What the titles of a sheet's columns say that they hold."""

import re
from contextlib import suppress
from typing import NamedTuple

from parqour._util.sheets import Cell, Row, counts_up
from parqour.errors import InputError
from parqour.grading.adapters.tables import action_number
from parqour.worlds.encoding import QAxes

# Where two columns could have one role, it goes to the title that comes first here.
_ROLES = {
    **dict.fromkeys(("state", "s", "cell", "observation", "obs", "index", "id", ""), "state"),
    **dict.fromkeys(("row", "y", "i"), "row"),
    **dict.fromkeys(("column", "col", "x", "j"), "column"),
    **dict.fromkeys(("action", "a", "policy", "best action", "best"), "action"),
    **dict.fromkeys(("q", "q value", "qvalue", "value"), "value"),
}
_Q_OF = re.compile(r"(?i)^(q\W*s\W+|q[\W_]+|action[\W_]+)")
_NUMBERED = re.compile(r"(\D*)(\d{1,9})(\D*)")


class Columns(NamedTuple):
    roles: dict[str, int]  # The column of "state", "row", "column", "action" or "value".
    values: list[int] = []  # The column of each action's Q-values.


def role_of(title: Cell) -> str | None:
    return _ROLES.get(_plain(title))


def _plain(title: Cell) -> str:
    """pandas reads a blank title back as "Unnamed: 0". An arrow is not blank."""
    text = re.sub(r"^unnamed: \d+$", "", str(title).lower())
    return re.sub(r"[\W_]+", " ", text).strip() or text


def whole(cell: Cell) -> Cell:
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def columns_of(row: Row, axes: QAxes) -> Columns:
    titles, roles = row.cells, dict[str, int]()
    plain = [_plain(title) if title != "" or not n else None for n, title in enumerate(titles)]
    for word, role in _ROLES.items():
        if word in plain:
            roles.setdefault(role, plain.index(word))
    if axes.is_map and titles[:2] == ["", ""]:  # pandas' index of two levels.
        roles = {"row": 0, "column": 1} | roles
    rest = {n: title for n, title in enumerate(titles) if role_of(title) is None}
    if (values := action_columns(rest, axes)) or "action" in roles:
        # Under whatever title, a first column of labels may list the states in any order.
        labels = {"state": 0} if 0 in rest and 0 not in values else {}
        return Columns(labels | roles, values)
    if len(titles) == 1 or titles == ["", 0]:  # pandas saves a Series so.
        return Columns(roles | {"action": len(titles) - 1})
    raise InputError(
        f"line {row.line}: the header should name one column for each action "
        f"({', '.join(axes.action_names(None)):.100}), or the columns state, action and value."
    )


def action_columns(titles: dict[int, Cell], axes: QAxes) -> list[int]:
    """Return the column of each action, or nothing unless the titles give just one for each.

    A name outranks a number, as the sheet's author may have numbered the actions differently.
    """
    texts = {column: str(whole(title)) for column, title in titles.items()}
    named = {n: action for n, text in texts.items() if (action := _named(text, axes)) is not None}
    if len(named) > axes.actions:  # A column v beside the actions holds V, and is no arrow.
        named = {n: action for n, action in named.items() if texts[n].lower() != "v"}
    spare = any(text.isdecimal() for n, text in texts.items() if n not in named)
    if sorted(named.values()) == list(range(axes.actions)) and not spare:
        return sorted(named, key=named.__getitem__)
    numbered = {n: found for n, text in texts.items() if (found := _NUMBERED.fullmatch(text))}
    numbers = {n: int(found[2]) for n, found in numbered.items()}
    # Words that differ between the titles are names, which may not be in this world's order.
    words = {(found[1], found[3]) for found in numbered.values()}
    has_names = not all(name.lstrip("-").isdecimal() for name in axes.action_names(None))
    if len(numbers) != axes.actions or (len(words) > 1 and has_names):
        return []
    return sorted(numbers, key=numbers.__getitem__) if counts_up(sorted(numbers.values())) else []


def _named(title: str, axes: QAxes) -> int | None:
    """Return the action that is named in a title such as "up", "Q(s, up)" or "2 (up)"."""
    bare = _Q_OF.sub("", title).strip("()[] ")
    unnumbered = re.sub(r"(?i)^(a(ction)?[\s_]*)?\d+[\s_:=.()\[\]-]+|[\s_:=(\[]+\d+$", "", bare)
    names = axes.action_names(None)
    for word in (title, bare, unnumbered, unnumbered.replace("_", " ")):
        with suppress(LookupError):
            if word in names or not word.isdecimal():
                return action_number(axes, word)
    return None
