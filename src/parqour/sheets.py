"""Rows of cells, from CSV as spreadsheets and NumPy save it."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

from parqour.errors import InputError

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?|[+-]?(inf|infinity|nan)", re.IGNORECASE)
_MINUS = str.maketrans("\u2212\u2013", "--")


class Row(NamedTuple):
    line: int
    cells: list[float | str]  # Text is stripped, and a blank is "".


def read_sheet(path: Path) -> list[Row]:
    """Return the rows that are not blank, all as long as the longest, less any blank columns."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError("this is not UTF-8 text. Save it as CSV UTF-8.")
    lines = [
        re.sub(r"(?i)^sep=.$|^# ", "", line) if n < 1 else line
        for n, line in enumerate(text.split("\n"))
    ]
    delimiter = max(";\t,", key=lambda mark: sum(mark in line for line in lines))
    if delimiter not in text:
        lines, delimiter = [",".join(line.split()) for line in lines], ","
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [
            Row(reader.line_num, [_cell(cell, decimal_comma=delimiter != ",") for cell in cells])
            for cells in reader
            if "".join(cells).strip()
        ]
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: this is not CSV: {error}.") from None
    if not rows:
        raise InputError("the file is empty.")
    used = sorted({n for row in rows for n, cell in enumerate(row.cells) if cell != ""})
    if len(rows) * used[-1] > 50 * len(text):
        raise InputError("its rows have very different lengths. Give each the same columns.")
    columns = range(used[0], used[-1] + 1)
    return [
        Row(line, [cells[n] if n < len(cells) else "" for n in columns]) for line, cells in rows
    ]


def _cell(text: str, decimal_comma: bool) -> float | str:
    plain = text.strip().translate(_MINUS)
    plain = plain.replace(",", ".") if decimal_comma else plain
    return float(plain) if _NUMBER.fullmatch(plain) else text.strip()


def without_titles(rows: list[Row]) -> list[Row]:
    """Drop the lines above and below a table of several columns that hold one piece of text."""

    def is_title(row: Row) -> bool:
        filled = [cell for cell in row.cells if cell != ""]
        return (
            len(filled) == 1 < len(row.cells)
            and len(str(filled[0])) > 1
            and isinstance(filled[0], str)
        )

    kept = [index for index, row in enumerate(rows) if not is_title(row)]
    return rows[kept[0] : kept[-1] + 1] if kept else rows


def not_a_number(line: int, cell: float | str) -> InputError:
    what = "a value is missing" if cell == "" else f"{cell!r:.40} is not a number"
    return InputError(f"line {line}: {what}. Write plain numbers, as in -1234.5.")
