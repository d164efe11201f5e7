"""Writing files so that a reader never sees half of one."""

import csv
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from parqour.errors import InputError


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which becomes `path` once it is written."""
    if path.is_dir():
        raise InputError(f"{path}: this is a folder. Name a file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def is_scratch(path: Path) -> bool:
    return path.name.startswith(".") and ".partial" in path.suffixes


def write_bytes(path: Path, data: bytes) -> None:
    with whole(path) as scratch:
        scratch.write_bytes(data)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def as_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """None and NaN are left blank, and no text can be taken for a spreadsheet's formula."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows(map(_as_cell, row) for row in (header, *rows))
    return text.getvalue()


def _as_cell(value: object) -> Any:
    if isinstance(value, float):
        return None if value != value else int(value) if value.is_integer() else value
    formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if formula else value
