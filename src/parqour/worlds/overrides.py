"""Changing a world's keys by their dotted names, as `--set` does."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from typing import Any

from parqour.errors import InputError
from parqour.worlds.grid.schema import DEFAULT_LEGEND
from parqour.worlds.schema import STORED_KEY


def check_user_keys(names: Iterable[str]) -> None:
    if any(str(name).partition(".")[0] == STORED_KEY for name in names):
        raise InputError(
            f"{STORED_KEY}: Parqour stores this in a run, so that the run keeps its meaning. It "
            "cannot be set. Leave it out."
        )


def override(keys: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return `keys` with `changes`, whose names are dotted paths. Lists count from 1."""
    check_user_keys(changes)
    changed = deepcopy(dict(keys))
    for path, value in changes.items():
        # The floor's own legend entry is named by a dot: `legend...reward`.
        *parents, last = [part or "." for part in path.replace("...", "..").split(".")]
        place: Any = changed
        for part in parents:
            key = _key_in(place, part, path)
            if isinstance(place, dict) and place.get(key) is None:
                # Changing one key of a default cell leaves its others as they were.
                is_cell = parents == ["legend", key] and "map" in changed and place is not changed
                default = DEFAULT_LEGEND.get(str(key)) if is_cell else None
                place[key] = default.model_dump() if default else {}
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
