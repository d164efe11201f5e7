"""Finding a class's submissions in folders and `.zip` archives. None goes missing unremarked."""

import os
import zipfile
from collections.abc import Iterator
from itertools import takewhile
from os import PathLike
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import NamedTuple

from parqour._util.user_code import names_code
from parqour.errors import InputError
from parqour.runs.folder import MANIFEST

MAX_UNPACKED_BYTES = 500_000_000  # Of one submission.
MAX_NESTING = 3  # A course's web site puts each student's archive inside the class's.
_HIDDEN = (".", "~$", "__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini")
_IN_A_MODEL = "_stable_baselines3_version"
_EMPTY = "this submission is empty."


class Submission(NamedTuple):
    name: str
    found: str | Path | Exception  # What to grade, or why there is nothing.


def is_class_folder(place: str | PathLike[str]) -> bool:
    """Whether this is a folder that is no run, or an archive that is no saved model."""
    path = Path(place).expanduser()
    if path.is_dir():
        return not (path / MANIFEST).is_file()
    if path.suffix.lower() != ".zip" or not path.is_file():
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return _IN_A_MODEL not in archive.namelist()
    except zipfile.BadZipFile:
        return True


def submissions(place: str | PathLike[str]) -> Iterator[Submission]:
    """What is unpacked from an archive lasts only until the next submission is asked for."""
    if names_code(place):
        yield Submission(str(place), str(place))
    else:
        yield from _within(Path(place).expanduser(), name_of_place(place), 0)


def name_of_place(place: str | PathLike[str]) -> str:
    return _readable(str(Path(place).expanduser()))


def _readable(name: str) -> str:
    """Spell out the bytes of a file's name that are not UTF-8, so that two names still differ."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _within(path: Path, name: str, nesting: int) -> Iterator[Submission]:
    try:
        if not is_class_folder(path):
            yield Submission(name, path)
        elif path.is_dir():
            yield from _in_folder(path, name, nesting)
        else:
            yield from _in_archive(path, name, nesting + 1)
    except Exception as error:  # Whatever is wrong with it is this submission's alone.
        yield Submission(name, error)


def _in_folder(folder: Path, name: str, nesting: int) -> Iterator[Submission]:
    children = sorted(child for child in folder.iterdir() if not child.name.startswith(_HIDDEN))
    if not children:
        raise InputError(_EMPTY)
    for child in children:
        inner = str(Path(name, _readable(child.name)))
        if child.is_symlink() and child.is_dir():
            yield Submission(inner, InputError("this links to a folder. Name it to mark it."))
        else:
            yield from _within(child, inner, nesting)


def _in_archive(path: Path, name: str, nesting: int) -> Iterator[Submission]:
    if nesting > MAX_NESTING:
        raise InputError("this archive is inside too many others. Unpack it first.")
    if not zipfile.is_zipfile(path):
        raise InputError("this .zip is cut off or damaged." if path.stat().st_size else _EMPTY)
    with zipfile.ZipFile(path) as archive:
        if not (groups := _grouped(archive.infolist())):
            raise InputError(_EMPTY)
        for top, members in groups:
            inner = str(Path(name, *top.parts))
            with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
                try:
                    unpacked = _unpack(archive, top, members, Path(scratch))
                except Exception as error:
                    yield Submission(inner, error)
                else:
                    yield from _within(unpacked, inner, nesting)


def _place_of(member: zipfile.ZipInfo) -> PurePosixPath:
    """Windows can write backslashes. No name leads out of the archive."""
    parts = member.filename.replace("\\", "/").split("/")
    return PurePosixPath(*(part for part in parts if part not in ("", ".", "..")))


def _grouped(members: list[zipfile.ZipInfo]) -> list[tuple[PurePosixPath, list[zipfile.ZipInfo]]]:
    """Return each submission's place and files: one file, a run's, or none in an empty folder."""
    files, folders = [], set()
    for member in members:
        place = _place_of(member)
        shown = PurePosixPath(*takewhile(lambda part: not part.startswith(_HIDDEN), place.parts))
        if shown == place and place.parts and not member.filename.endswith(("/", "\\")):
            files.append((place, member))
        elif shown.parts:
            folders.add(shown)
    runs = {place.parent: list[zipfile.ZipInfo]() for place, _ in files if place.name == MANIFEST}
    groups = list(runs.items())
    for place, member in files:
        if (run := next((up for up in place.parents if up in runs), None)) is None:
            groups.append((place, [member]))
        else:
            runs[run].append(member)
    used = {up for place in (*folders, *(place for place, _ in files)) for up in place.parents}
    groups += [(place, []) for place in folders - used if not runs.keys() & place.parents]
    return sorted(groups, key=lambda group: group[0])


def _unpack(
    archive: zipfile.ZipFile, top: PurePosixPath, members: list[zipfile.ZipInfo], scratch: Path
) -> Path:
    if not members:
        raise InputError(_EMPTY)
    if (size := sum(member.file_size for member in members)) > MAX_UNPACKED_BYTES:
        raise InputError(f"it unpacks to {size / 1e6:,.0f} MB, which is too much for a submission.")
    if any(member.flag_bits & 1 for member in members):
        raise InputError("it is locked with a password. Unpack it first.")
    is_file = _place_of(members[0]) == top
    for member in members:
        # `extract` makes this name safe for the system.
        member.filename = top.name if is_file else str(_place_of(member).relative_to(top))
        unpacked = archive.extract(member, scratch)
    return Path(unpacked) if is_file else scratch
