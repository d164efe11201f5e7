"""Which files an output may replace: only those that Parqour wrote, and nobody has edited since.

A file's contents cannot show that, as a CSV has no room for a signature. So a hidden file in each
folder lists the name and the hash of every output that was written there.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from parqour.errors import InputError
from parqour.files import encoded, whole

LEDGER = ".parqour-outputs"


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
    ledger = path.with_name(LEDGER)
    return ledger.is_file() and _entry(path, path.name) in ledger.read_bytes().splitlines()


@contextmanager
def whole_output(path: Path) -> Iterator[Path]:
    """Write a file as `whole` does, and record it so that a later output may replace it."""
    with whole(path) as scratch:
        yield scratch
        # Appending needs no lock. If it fails, the only loss is that the output will be kept.
        with suppress(OSError), path.with_name(LEDGER).open("ab") as ledger:
            ledger.write(_entry(scratch, path.name) + b"\n")


def write_output(path: Path, content: str | bytes) -> None:
    with whole_output(path) as scratch:
        scratch.write_bytes(encoded(content) if isinstance(content, str) else content)


def _entry(file: Path, name: str) -> bytes:
    with file.open("rb") as stream:
        return (
            hashlib.file_digest(stream, "sha256").hexdigest().encode() + b"  " + os.fsencode(name)
        )
