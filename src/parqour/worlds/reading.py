"""From a world's file to its model."""

import tomllib
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any, TypeAlias

from parqour.errors import InputError, unknown
from parqour.worlds.course import Course
from parqour.worlds.grid import Grid
from parqour.worlds.schema import validate

World: TypeAlias = Grid | Course

KINDS: dict[str, type[Grid] | type[Course]] = {"grid": Grid, "course": Course}
MAX_FILE_BYTES = 20_000_000


def read_keys(path: Path) -> dict[str, Any]:
    """Return the keys of a `.toml` world, or those of a bare `.txt` map."""
    if path.suffix.lower() not in (".toml", ".txt"):
        raise InputError("a world file ends in .toml, or in .txt for a bare map. Rename it.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"the file is over the limit of {MAX_FILE_BYTES // 10**6} MB.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        keys = tomllib.loads(text) if path.suffix.lower() == ".toml" else {"map": text}
    except UnicodeDecodeError:
        raise InputError("the file is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"this is not valid TOML: {error}. Mend that line.") from None
    return {"name": path.stem} | keys


def build_world(keys: Mapping[str, Any]) -> World:
    kind = str(keys.get("kind", "course" if "section" in keys else "grid")).strip().lower()
    if kind not in KINDS:
        raise InputError(f"kind: {unknown('kind', kind, KINDS)}")
    return validate(KINDS[kind], keys)


def read_value(text: str) -> Any:
    """Read a value typed on a command line: TOML if it is, and otherwise the text itself."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def override(keys: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return `keys` with `changes`, whose names are dotted paths. Lists count from 1."""
    changed = deepcopy(dict(keys))
    for path, value in changes.items():
        # The floor's own legend entry is named by a dot: `legend...reward`.
        *parents, last = [part or "." for part in path.replace("...", "..").split(".")]
        place: Any = changed
        for part in parents:
            key = _key_in(place, part, path)
            if isinstance(place, dict) and place.get(key) is None:
                place[key] = {}
            place = place[key]
        place[_key_in(place, last, path)] = value
    return changed


def _key_in(place: Any, part: str, path: str) -> str | int:
    if isinstance(place, dict):
        return part
    if not isinstance(place, list):
        raise InputError(f"{path}: there are no keys inside {place!r:.40}. Set it as a whole.")
    if not (part.isdecimal() and 1 <= int(part) <= len(place)):
        raise InputError(f"{path}: {part!r} should be a number from 1 to {len(place)}.")
    return int(part) - 1
