"""Changes to a world's TOML that leave its comments, its order and its spacing as they are."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tomlkit
from tomlkit import TOMLDocument
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Item

from parqour.errors import InputError, unknown
from parqour.worlds.course.layouts.factory import DEFAULT_WIDTH
from parqour.worlds.course.layouts.registry import SECTION_TYPES
from parqour.worlds.reading import read_toml, read_value

MAX_SIDE = 140
START, FLOOR = "S", "."
# Brushes for a grid, which join its legend when they are first used.
EXTRA_CELLS: dict[str, dict[str, Any]] = {"~": {"reward": -5}, "+": {"reward": 0.5}}


def edited(text: str, change: Callable[..., None], *details: Any) -> str:
    read_toml(text)  # It says what is wrong, if anything is.
    try:
        change(document := tomlkit.parse(text), *details)
        return tomlkit.dumps(document)
    except (LookupError, TypeError, AttributeError, TOMLKitError):
        raise InputError(
            "That does not fit the text as it now is. Edit the text instead."
        ) from None


def maps_in(keys: Mapping[str, Any]) -> dict[int | None, list[str]]:
    """Return the rows of a grid's map, under None, or of each drawn section's, by its index."""
    sections = keys.get("section")
    tables: dict[int | None, Any] = (
        dict(enumerate(sections)) if isinstance(sections, list) else {None: keys}
    )
    found = {
        index: _lines(one.get("map")) for index, one in tables.items() if isinstance(one, dict)
    }
    rows = {
        index: ["".join(line.split()) for line in lines if line.strip()]
        for index, lines in found.items()
    }
    return {index: own for index, own in rows.items() if own}


def map_string(lines: Sequence[str]) -> Item:
    """Return a string of many lines, whose first begins below the opening quotes."""
    escaped = tomlkit.string("\n".join(lines).strip("\n") + "\n", multiline=True).as_string()
    return tomlkit.value(escaped.replace('"""', '"""\n', 1))


def paint(
    document: TOMLDocument, section: int | None, cells: Sequence[tuple[int, int]], mark: str
) -> None:
    """Painting a start moves it."""
    maps = {index: [*map(list, rows)] for index, rows in maps_in(document).items()}
    if mark == START:
        cells = cells[-1:]
        for row in (row for rows in maps.values() for row in rows):
            row[:] = [FLOOR if one == START else one for one in row]
    for down, across in cells:
        maps[section][down][across] = mark
    for index, rows in maps.items():
        _redraw(document, index, [*map("".join, rows)])
    if section is None and mark in EXTRA_CELLS and mark not in document.get("legend", ()):
        for key, value in EXTRA_CELLS[mark].items():
            _put(document, ["legend", mark, key], value)


def resize(document: TOMLDocument, section: int | None, rows: int, columns: int) -> None:
    """A grid changes at its bottom and right. A section keeps its last row, as the finish.

    All the maps of a course have one width.
    """
    for index, old in maps_in(document).items():
        kept = old
        if index == section:
            last = old[-1:] * (section is not None)
            body = old[: len(old) - len(last)] + [FLOOR * columns] * rows
            kept = body[: rows - len(last)] + last
        # A river or a wall that reaches right across goes on doing so.
        fills = [row[0] if len(set(row)) == 1 and row[0] != START else FLOOR for row in kept]
        wide = [row[:columns].ljust(columns, fill) for row, fill in zip(kept, fills, strict=True)]
        _redraw(document, index, wide)
    if "width" in document:
        document["width"] = columns
    if "wind" in document:
        document["wind"] = [*document.unwrap()["wind"], *[0] * columns][:columns]


def set_key(document: TOMLDocument, path: Sequence[int | str], value: str | list[str]) -> None:
    """`value` is read as it would be after `--set`. If it is blank, the key is removed."""
    if isinstance(value, list) or value.strip():
        _put(document, path, value if isinstance(value, list) else read_value(value.strip()))
        return
    place: Any = document
    for key in path[:-1]:
        place = place[key] if isinstance(key, int) else place.get(key, {})
    place.pop(path[-1], None)


def add_section(document: TOMLDocument, name: str) -> None:
    if name not in SECTION_TYPES:
        raise InputError(unknown("type", name, SECTION_TYPES))
    sections: Any = document["section"]
    section = tomlkit.item({"type": name})
    if name == "drawn":
        widths = [len(rows[0]) for rows in maps_in(document).values()]
        width = document.get("width") or next(iter(widths), DEFAULT_WIDTH)
        section["map"] = map_string([FLOOR * min(width, MAX_SIDE)] * 5)
    sections.append(section if isinstance(sections, AoT) else section.unwrap())


def move_section(document: TOMLDocument, section: int, to: int | None) -> None:
    """With nowhere to go, it is removed."""
    sections: Any = document["section"]
    moved = sections[section]
    del sections[section]
    if to is not None:
        sections.insert(to, moved)


def _put(document: TOMLDocument, path: Sequence[int | str], value: object) -> None:
    place: Any = document
    for depth, key in enumerate(path[:-1]):
        if isinstance(key, str) and key not in place:
            place[key] = tomlkit.inline_table() if depth else tomlkit.table()
        place = place[key]
    place[path[-1]] = value


def _lines(drawn: object) -> list[str]:
    if isinstance(drawn, list):
        return [*map(str, drawn)]
    return drawn.splitlines() if isinstance(drawn, str) else []


def _redraw(document: TOMLDocument, section: int | None, rows: list[str]) -> None:
    if rows == maps_in(document)[section]:
        return
    table: Any = document if section is None else document["section"][section]
    old = [line for line in _lines(table["map"]) if line.strip()]
    lines = [_spaced_like(old[min(number, len(old) - 1)], row) for number, row in enumerate(rows)]
    if not isinstance(table["map"], list):
        table["map"] = map_string(lines)
        return
    for number, line in enumerate(lines):  # One by one, as each row may have a comment.
        if number < len(table["map"]):
            table["map"][number] = line
        else:
            table["map"].append(line)
    while len(table["map"]) > len(lines):
        table["map"].pop()


def _spaced_like(line: str, row: str) -> str:
    gaps = re.findall(r"(\s*)\S", line)
    gaps += gaps[-1:] * len(row)
    return "".join(gap + mark for gap, mark in zip(gaps, row, strict=False))
