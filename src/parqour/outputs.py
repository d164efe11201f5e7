"""Which files an output may replace: only earlier outputs of its own kind."""

import hashlib
import re
import zipfile
from collections.abc import Callable
from pathlib import Path

from parqour.errors import InputError

_SEAL = re.compile(rb"<!-- Exported by Parqour: (\w+) -->\s*\Z")


def sealed(xml: str) -> str:
    """End a mission with a hash of its text, which shows later whether somebody has edited it."""
    return f"{xml}<!-- Exported by Parqour: {_hash(xml.encode())} -->\n"


def _hash(data: bytes) -> str:
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:16]


def _is_sealed(path: Path) -> bool:
    seal = _SEAL.search(data := path.read_bytes())
    return seal is not None and seal[1].decode() == _hash(data[: seal.start()])


def _holds_values(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return set(archive.namelist()) - {"place.npy"} == {"q.npy", "v.npy"}


def _shows(pattern: bytes) -> Callable[[Path], bool]:
    return lambda path: re.search(pattern, path.read_bytes()) is not None


_IS_OUTPUT = {
    **dict.fromkeys((".html", ".htm", ""), _shows(rb": Parqour report</title>")),
    **dict.fromkeys((".svg", ".pdf"), _shows(rb"Matplotlib")),
    **dict.fromkeys((".jpg", ".jpeg"), _shows(rb"\A\xff\xd8")),
    ".png": _shows(rb"\A\x89PNG"),
    ".gif": _shows(rb"\AGIF8"),
    ".mp4": _shows(rb"(?s)\A.{4}ftyp"),
    ".csv": _shows(rb"\Astate,place,v,"),
    ".npz": _holds_values,
    ".xml": _is_sealed,
    ".onnx": _shows(rb"(?s)\A.{0,8}Parqour"),
}


def check_output(
    path: Path, what: str, suffixes: tuple[str, ...], is_ours: Callable[[Path], bool] | None = None
) -> None:
    """Refuse a name that does not suit `what`, such as "a video", or that holds other work."""
    suffix, named = path.suffix.lower(), " or ".join(filter(None, suffixes))
    if suffix not in suffixes:
        raise InputError(f"{path}: the name of {what} ends in {named}. Choose another name.")
    if path.is_dir():
        raise InputError(f"{path}: this is a folder. Name a file.")
    if path.is_file() and path.stat().st_size and not (is_ours or _IS_OUTPUT[suffix])(path):
        raise InputError(
            f"{path}: this file is not {what} as Parqour wrote it, so it is kept. "
            "Choose another name, or delete it first."
        )
