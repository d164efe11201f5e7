"""Writing files safely. A reader never sees half of one, and an output replaces only a file that
Parqour wrote and nobody has edited since.

A file's contents cannot show that, as a CSV has no room for a signature. So the hash of each
output is kept in the user's state folder, under the hash of its path.
"""

import csv
import hashlib
import io
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from platformdirs import user_state_path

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


def check_output(path: Path, what: str, suffixes: tuple[str, ...]) -> None:
    """Refuse a name that does not suit `what`, such as "a video", or that holds other work."""
    suffix, named = path.suffix.lower(), " or ".join(filter(None, suffixes))
    if suffix not in suffixes:
        raise InputError(f"{path}: the name of {what} ends in {named}. Choose another name.")
    if path.is_dir():
        raise InputError(f"{path}: this is a folder. Name a file.")
    if not may_replace(path):
        raise InputError(
            f"{path}: this file was edited, or Parqour has no record of writing it, so it is kept. "
            "Choose another name, or delete it first."
        )


def may_replace(path: Path) -> bool:
    if not (path.is_file() and path.stat().st_size):
        return True
    return (record := _record_of(path)).is_file() and record.read_bytes() == _digest(path)


@contextmanager
def whole_output(path: Path) -> Iterator[Path]:
    """Write a file as `whole` does, and record it so that a later output may replace it."""
    with whole(path) as scratch:
        yield scratch
        digest = _digest(scratch)
    with suppress(OSError):  # The only loss is that the output will be kept.
        (record := _record_of(path)).parent.mkdir(parents=True, exist_ok=True)
        record.write_bytes(digest)


def write_output(path: Path, content: str | bytes) -> None:
    with whole_output(path) as scratch:
        scratch.write_bytes(encoded(content) if isinstance(content, str) else content)


def _record_of(path: Path) -> Path:
    name = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()
    return user_state_path("parqour") / "outputs" / name


def _digest(file: Path) -> bytes:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()
