"""From a name, a path or a `gym:` id to a checked world."""

import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from parqour.errors import InputError, blame, unknown
from parqour.kinds import kind_of
from parqour.worlds.builtin import BUILTINS
from parqour.worlds.gym import PREFIX, import_envs
from parqour.worlds.reading import World, build_world, override, read_keys

WorldLike: TypeAlias = World | str | PathLike[str]


def load(world: WorldLike, changes: Mapping[str, Any] | None = None) -> World:
    """Return a world, given itself, a built-in's name, a file's path or `gym:ID`.

    `changes` overrides keys by dotted name, as in `{"section.1.density": 0.3}`.
    """
    if isinstance(world, World):
        if not changes:
            return world
        with blame(world.name):
            return from_keys(override(world.model_dump(mode="json"), changes))
    is_gym = str(world).startswith(PREFIX)
    path = None if is_gym else locate(world)
    with blame(world):
        keys = _gym_keys(str(world)) if path is None else read_keys(path)
        return from_keys(override(keys, changes or {}))


def locate(world: str | PathLike[str]) -> Path:
    if world in BUILTINS:
        return BUILTINS[str(world)]
    path = Path(world).expanduser()
    if path.is_file():
        return path
    if path.is_dir():
        raise InputError(f"{path}: this is a folder. Name a world's file, or a built-in.")
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"{path}: there is no such file. `parqour new` writes one to edit.")
    files = [file.name for file in Path().iterdir() if file.stem == str(world) and file.suffix]
    if files:
        raise InputError(f"{world}: there is no such file. Did you mean {min(files)!r}?")
    raise InputError(unknown("world", str(world), BUILTINS))


def _gym_keys(name: str) -> dict[str, Any]:
    module, _, env_id = name.removeprefix(PREFIX).rpartition(":")
    if module:  # Only what the user types can name a module. The world keeps the bare id.
        import_envs(module)
    return {"kind": "gym", "id": env_id, "name": re.sub(r"[^\w.-]+", "-", env_id)}


def from_keys(keys: Mapping[str, Any]) -> World:
    """Return the world with these keys, having checked that it can be played."""
    return kind_of(build_world(keys)).completed()
