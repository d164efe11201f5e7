"""Which files an output may replace: only those that Parqour wrote, and nobody has edited since.

A file's contents cannot show that, as a CSV has no room for a signature. So the hash of each
output is kept in the user's state folder, under the hash of its path.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_state_path

from parqour.errors import InputError
from parqour.files import encoded, whole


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
