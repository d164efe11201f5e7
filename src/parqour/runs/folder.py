"""The files of a run folder. Nothing in them is ever executed."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from filelock import FileLock, Timeout

from parqour._util.files import is_scratch, patiently, whole, write_bytes, write_text
from parqour._util.serialisation import Tree, flatten, unflatten
from parqour.errors import InputError

FORMAT = 3
MANIFEST, METRICS, POLICY, CHECKPOINT = (
    "run.json",
    "metrics.csv",
    "policy.safetensors",
    "checkpoint.npz",
)
LOCK = ".lock"
REPORT = "report.html"
PICTURES = ("curves.png", "q.png", "q-scaled.png", "routes.png", "worst.png", "replay.mp4")
# These hidden files are ours, or are left by file browsers.
_CLUTTER = (LOCK, ".DS_Store", "Thumbs.db", "desktop.ini", ".directory")


def default_folder(name: str) -> Path:
    safe = "".join(letter if letter.isalnum() else "-" for letter in name)
    return Path("runs", safe[-80:].strip("-"))


def fresh_folder(stem: str) -> Path:
    """Make and return the first of runs/stem-1, runs/stem-2, ... that does not exist."""
    Path("runs").mkdir(exist_ok=True)
    for number in count(1):
        path = default_folder(f"{stem}-{number}")
        try:
            path.mkdir()
        except FileExistsError:
            continue
        break
    return path


def check_empty(path: Path) -> None:
    if path.exists() and not path.is_dir():
        raise InputError(f"{path}: this is a file. Name a new or empty folder.")
    if path.is_dir() and any(f.name not in _CLUTTER and not is_scratch(f) for f in path.iterdir()):
        resume = f", or carry on with `parqour resume {path}`" if (path / MANIFEST).exists() else ""
        raise InputError(f"{path}: this folder is not empty. Name a new one{resume}.")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Be the only writer of a folder. The system lifts the lock if the process dies."""
    path.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path / LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"{path}: another process is writing here. Wait for it to end.") from None
    try:
        for scratch in filter(is_scratch, list(path.rglob(".*"))):  # From a writer that was killed.
            patiently(scratch.unlink)
        yield
    finally:
        lock.release()


def remove_report(path: Path) -> None:
    """Remove the report and its pictures, which more training makes untrue."""
    for file in (path / name for name in (REPORT, *PICTURES)):
        if file.is_file():
            patiently(file.unlink)


def digest(content: Any) -> str:
    """Hash bytes, or the meaning of anything that JSON can hold."""
    data = content if isinstance(content, bytes) else json.dumps(content, sort_keys=True).encode()
    return hashlib.sha256(data).hexdigest()


def run_id(world: dict[str, Any], settings: dict[str, Any]) -> str:
    """Return what ties a checkpoint to its run. A larger budget makes no other run."""
    budget = ("steps", "episodes", "until_settled")
    return digest([world, {key: value for key, value in settings.items() if key not in budget}])


def write_manifest(path: Path, keys: dict[str, Any]) -> None:
    keys = {"format": FORMAT} | keys
    write_text(path / MANIFEST, json.dumps(keys | {"checksum": digest(keys)}, indent=2) + "\n")


def read_manifest(path: Path) -> dict[str, Any]:
    file = path / MANIFEST
    if not file.is_file():
        raise InputError(f"{path}: this is not a run folder, as it has no {MANIFEST}.")
    try:
        keys = json.loads(file.read_text(encoding="utf-8-sig"))
        newer = keys["format"] > FORMAT
    except (ValueError, LookupError, TypeError, RecursionError):
        raise damaged(file, "cut off or damaged") from None
    if newer:
        raise InputError(
            f"{file}: its format, {keys['format']}, is newer than this Parqour's, {FORMAT}. "
            "Upgrade Parqour."
        )
    if keys.pop("checksum", None) != digest(keys):
        raise damaged(file, "altered since it was written")
    return keys


def damaged(file: Path, how: str) -> InputError:
    return InputError(f"{file}: this file has been {how}. Restore it from a copy, or train again.")


def write_file(path: Path, name: str, data: bytes) -> dict[str, Any]:
    """Write one file, and return what the manifest should say of it."""
    write_bytes(path / name, data)
    return {"bytes": len(data), "sha256": digest(data)}


def read_file(path: Path, name: str, listed: dict[str, Any]) -> bytes:
    """Read one file, and check it against the manifest's `files` if they list it."""
    if not (path / name).is_file():
        fix = "Restore it from a copy." if name in listed else f"Run `parqour resume {path}`."
        raise InputError(f"{path / name}: this file is missing. {fix}")
    data = (path / name).read_bytes()
    if name.endswith(".csv"):  # Git changes line endings as it checks text out.
        data = data.replace(b"\r\n", b"\n")
    if name in listed and digest(data) != listed[name]["sha256"]:
        cut = len(data) < listed[name]["bytes"]
        raise damaged(path / name, "cut off" if cut else "altered since it was written")
    return data


def read_weights(path: Path, name: str, listed: dict[str, Any]) -> dict[str, np.ndarray]:
    try:
        return safetensors.numpy.load(read_file(path, name, listed))
    except safetensors.SafetensorError:
        raise damaged(path / name, "cut off or damaged") from None


def write_checkpoint(path: Path, tree: Tree) -> None:
    """Write what `numpy.savez_compressed` would, with a compression several times as fast."""
    with (
        whole(path / CHECKPOINT) as scratch,
        zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name, array in flatten(tree).items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read_checkpoint(path: Path) -> Tree | None:
    if not (path / CHECKPOINT).is_file():
        return None
    try:
        with np.load(io.BytesIO((path / CHECKPOINT).read_bytes()), allow_pickle=False) as archive:
            return unflatten(dict(archive))
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, TypeError, NotImplementedError):
        raise damaged(path / CHECKPOINT, "cut off or altered") from None
