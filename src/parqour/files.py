"""Writing files so that a reader never sees half of one."""

import csv
import io
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from parqour.errors import InputError

_PAUSES = (0.01, 0.03, 0.1, 0.3, 0.5, 1, 1, 2)  # Seconds between tries at a file that is in use.


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which becomes `path` once it is written."""
    if path.is_dir():
        raise InputError(f"{path}: this is a folder. Name a file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        yield scratch
        patiently(lambda: _flush(scratch))
        patiently(lambda: scratch.replace(path))
    finally:
        with suppress(OSError):
            scratch.unlink()


def patiently(act: Callable[[], object]) -> None:
    """Windows refuses to change a file while a virus scanner or an indexer is reading it."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            act()
            return
        time.sleep(pause)
    try:
        act()
    except PermissionError as error:
        error.add_note("If another program has it open, close that.")
        raise


def _flush(path: Path) -> None:
    with path.open("r+b") as written:
        os.fsync(written.fileno())


def is_scratch(path: Path) -> bool:
    return path.name.startswith(".") and ".partial" in path.suffixes


def write_bytes(path: Path, data: bytes) -> None:
    with whole(path) as scratch:
        scratch.write_bytes(data)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, encoded(text))


def encoded(text: str) -> bytes:
    """Return UTF-8. Text can hold a file's name, and that need not be valid Unicode."""
    return text.encode(errors="backslashreplace")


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
