"""Rows of cells, from CSV as spreadsheets and NumPy save it."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from parqour.errors import InputError

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?|[+-]?(inf|infinity|nan)", re.IGNORECASE)
_MINUS = str.maketrans("\u2212\u2013", "--")
Cell: TypeAlias = float | str  # Text is stripped, and a blank is "".


class Row(NamedTuple):
    line: int
    cells: list[Cell]

    @property
    def is_blank(self) -> bool:
        return all(cell == "" for cell in self.cells)


def read_sheet(path: Path) -> list[Row]:
    return rows_in(path.read_text(encoding="utf-8-sig", errors="replace"))


def rows_in(text: str) -> list[Row]:
    """Return every cell that was written, as a blank one can be a wall. An empty line has none."""
    if "\0" in text:
        raise InputError("this is not UTF-8 text. Save it as CSV UTF-8.")
    lines = [
        re.sub(r"(?i)^sep=.$|^# ", "", line) if n < 1 else line
        for n, line in enumerate(text.split("\n"))
    ]
    delimiter = max(";\t,", key=lambda mark: sum(mark in line for line in lines))
    if delimiter not in text:
        lines, delimiter = [",".join(line.split()) for line in lines], ","
    if delimiter != ",":
        _check_thousands(lines, "." if delimiter == ";" else ",")
    reader = csv.reader(
        (line.strip(" ") for line in lines), delimiter=delimiter, skipinitialspace=True
    )
    try:
        rows = [
            Row(reader.line_num, [_cell(cell, decimal_comma=delimiter != ",") for cell in cells])
            for cells in reader
            if cells
        ]
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: this is not CSV: {error}.") from None
    if all(row.is_blank for row in rows):
        raise InputError("the file is empty.")
    if len(rows) * max(len(row.cells) for row in rows) > 50 * len(text):
        raise InputError("its rows have very different lengths. Give each the same columns.")
    return rows


def _check_thousands(lines: list[str], mark: str) -> None:
    """1,000 is one or a thousand, unless another number shows that `mark` is a decimal point."""
    pattern = re.compile(rf"\d+[{mark}]\d+")
    found = [(n, text) for n, line in enumerate(lines, 1) for text in pattern.findall(line)]
    if found and all(re.fullmatch(r"[1-9]\d{0,2}.\d{3}", text) for _, text in found):
        line, text = found[0]
        raise InputError(
            f"line {line}: the {mark!r} in {text} could separate thousands or decimals. Write "
            f"{text.replace(mark, '')} or {text}0."
        )


def _cell(text: str, decimal_comma: bool) -> Cell:
    plain = text.strip().translate(_MINUS)
    plain = plain.replace(",", ".") if decimal_comma else plain
    return float(plain) if _NUMBER.fullmatch(plain) else text.strip()


def used_columns(rows: list[Row]) -> range:
    """Return the columns from the first that holds anything to the last."""
    used = {n for row in rows for n, cell in enumerate(row.cells) if cell != ""}
    return range(min(used), max(used) + 1)


def cut_to(rows: list[Row], columns: range | None = None) -> list[Row]:
    """Give every row these columns, or by default all that any row has."""
    columns = columns or range(max(len(row.cells) for row in rows))
    return [
        Row(line, [cells[n] if n < len(cells) else "" for n in columns]) for line, cells in rows
    ]


def without_blank_ends(rows: list[Row]) -> list[Row]:
    kept = [index for index, row in enumerate(rows) if not row.is_blank]
    return rows[kept[0] : kept[-1] + 1]


def without_titles(rows: list[Row]) -> list[Row]:
    """Drop lone pieces of text above and below a table, with the blank rows that set them apart."""

    def is_title(row: Row) -> bool:
        filled = [cell for cell in row.cells if cell != ""]
        return len(filled) == 1 and isinstance(filled[0], str) and len(filled[0]) > 1

    body = [index for index, row in enumerate(rows) if not (row.is_blank or is_title(row))]
    if not body or len(used_columns(rows)) == 1:
        return rows
    first, last = body[0], body[-1] + 1
    above, below = (any(map(is_title, part)) for part in (rows[:first], rows[last:]))
    return rows[first if above else 0 : last if below else None]


def counts_up(cells: Sequence[Cell]) -> bool:
    """Whether these could number rows or columns: from 0 as pandas does, or from 1 as R does."""
    return any(list(cells) == list(range(first, first + len(cells))) for first in (0, 1))


def not_a_number(line: int, cell: Cell) -> InputError:
    what = "a value is missing" if cell == "" else f"{cell!r:.40} is not a number"
    return InputError(f"line {line}: {what}. Write plain numbers, as in -1234.5.")
