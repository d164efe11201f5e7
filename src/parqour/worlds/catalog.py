"""From a name, a path, a `gym:` id or a Python object to a checked world."""

import re
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from gymnasium import Env

from parqour.errors import InputError, blame, unknown
from parqour.worlds.builtin import BUILTINS
from parqour.worlds.gym.own_envs import EnvLike, env_keys, register_again, takes_arguments
from parqour.worlds.gym.schema import OWN, PREFIX, import_envs
from parqour.worlds.listed.importing import listed_from_transitions, transition_keys
from parqour.worlds.mission.schema import GENERATORS, Generator, generated_keys
from parqour.worlds.overrides import check_user_keys, override
from parqour.worlds.reading import read_keys
from parqour.worlds.registry import build_world, kind_of
from parqour.worlds.schema import RULES_VERSION, STORED_KEY, World

WorldLike: TypeAlias = (
    World
    | str
    | PathLike[str]
    | EnvLike
    | Generator
    | Mapping[Any, Any]
    | Sequence[Any]
    | np.ndarray
)


def load(world: WorldLike, changes: Mapping[str, Any] | None = None) -> World:
    """Return a world, given itself, a built-in's name, a file's path or `gym:ID`.

    A Gymnasium env, a function that makes one, keys, a map's rows, rewards, `(P, R)` arrays or
    a `P` dictionary will also do.
    `changes` overrides keys by dotted name, as in `{"section.1.density": 0.3}`.
    """
    if isinstance(world, World):
        if not changes:
            return world
        with blame(world.name):
            return from_keys(override(world.model_dump(mode="json"), changes))
    if not isinstance(world, str | PathLike) or re.search("\n|<Mission", str(world)):
        return from_keys(override(_keys_of(world), changes or {}))
    is_gym = str(world).startswith(PREFIX)
    path = None if is_gym else locate(world)
    with blame(world):
        keys = _gym_keys(str(world)) if path is None else read_keys(path)
        return from_keys(override(keys, changes or {}))


def load_several(given: WorldLike) -> list[World]:
    """Return the worlds in a list of them, or else the one that is given, as by a map's rows."""

    def names_one(item: object) -> bool:
        if isinstance(item, str):  # No row of a map has a word of lower-case letters.
            return bool(re.search("[a-z]{3}", item))
        return isinstance(item, World | PathLike | Mapping)

    is_list = isinstance(given, list | tuple) and len(given) > 0 and all(map(names_one, given))
    return [*map(load, given)] if is_list else [load(given)]  # type: ignore[arg-type]


def _keys_of(given: Any) -> Mapping[str, Any]:
    if keys := transition_keys(given):
        return keys
    if isinstance(given, Mapping):
        is_dump = World.model_fields.keys() <= given.keys()
        if not (is_dump or given.get(STORED_KEY) == RULES_VERSION):
            check_user_keys(given)
        return given
    if isinstance(given, Env) and (world := _our_world(given)) is not None:
        return world.model_dump(mode="json")
    if isinstance(given, str):
        return {"kind": "mission", "xml": given} if "<Mission" in given else {"map": given}
    if takes_arguments(given):
        return generated_keys(given)
    if callable(given) or hasattr(given, "observation_space"):
        return env_keys(given)
    if not isinstance(given, Sequence) and not hasattr(given, "__array__"):
        raise InputError(
            f"a {type(given).__name__} is no world. Give a name, a path, a Gymnasium env, a "
            "dictionary of keys, a list of rows, an array of rewards, or (P, R)."
        )
    rows = given if isinstance(given, Sequence) else np.atleast_1d(given)
    if all(np.asarray(row).dtype.kind in "US" for row in rows):
        return {"map": ["".join(np.ravel(row).astype(str)) for row in rows]}
    return {"rewards": rows}


def _our_world(env: Env) -> World | None:
    """Return the world of one of Parqour's own envs, if no wrapper has changed it."""
    spec = env.spec
    if not (spec and spec.namespace == "parqour") or spec.additional_wrappers:
        return None
    options = {key: spec.kwargs.get(key) for key in ("observation", "view")}
    return load(spec.kwargs["world"], seen_as(**options) | {"max_steps": spec.max_episode_steps})


def seen_as(observation: str | None, view: Mapping[str, object] | None) -> dict[str, Any]:
    """Return the changes to a course that an env's options stand for."""
    changes = {f"view.{key}": value for key, value in (view or {}).items()}
    return changes | ({"observation": observation} if observation else {})


def stand_in(world: Mapping[str, Any], given: Any) -> None:
    """Let an env, or a function of missions, stand for the one that a stored run was trained in."""
    if world.get("generator"):
        GENERATORS[world["generator"]] = given
    elif (env_id := world.get("id", "")).startswith(OWN):
        register_again(env_id, given)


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
    keys = listed_from_transitions(keys) if "P" in keys else keys
    return kind_of(build_world(keys)).completed()
