"""From a name, a path or a `gym:` id to a checked world, and from a world to its table."""

import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from pydantic_core import to_jsonable_python

from parqour.errors import InputError, blame, unknown
from parqour.sim.layouts.factory import Factory
from parqour.tables.course import course_table
from parqour.tables.grid import grid_table
from parqour.tables.gym import gym_table, has_true_table
from parqour.tables.listed import listed_table
from parqour.tables.mdp import Mdp
from parqour.worlds.builtin import BUILTINS
from parqour.worlds.course import Course
from parqour.worlds.grid import Grid
from parqour.worlds.gym import PREFIX, GymWorld, import_envs
from parqour.worlds.listed import Listed
from parqour.worlds.mission import Mission
from parqour.worlds.reading import World, build_world, override, read_keys
from parqour.worlds.repeating import follows_its_seed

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
    world = build_world(keys)
    # With every default spelt out, a stored world means the same if a default changes.
    spelt_out = world.model_dump(mode="json")
    match world:
        case Course():
            factory = Factory(world)
            factory.draw([0])
            for section, settings in zip(spelt_out["section"], factory.settings, strict=True):
                section |= to_jsonable_python(settings)
            return build_world(spelt_out)
        case Mission():
            from parqour.missions.table import completed

            return completed(world)
        case GymWorld():
            world = world.model_copy(update={"id": world.interface.id})
            follows_its_seed(world)
    return world


def as_course(world: World, purpose: str) -> Course:
    if not isinstance(world, Course):
        raise InputError(f"{world.name}: only a course will do to {purpose}. Try river-run.")
    return world


def is_generated(world: World) -> bool:
    return isinstance(world, Course) and world.generated


def has_table(world: World) -> bool:
    return not isinstance(world, GymWorld) or has_true_table(world)


def table_of(world: World, layout: int | None = None) -> Mdp:
    """Return a world's table. For a generated course it is that of one layout, by default 0."""
    with blame(world.name):
        check_layout(world, layout)
        match world:
            case Course():
                return course_table(Factory(world), layout or 0).mdp
            case Grid():
                return grid_table(world)
            case Listed():
                return listed_table(world)
            case GymWorld():
                return gym_table(world)
            case Mission():
                from parqour.missions.table import mission_table

                return mission_table(world).mdp


def action_names(world: World, mdp: Mdp, state: int) -> list[str]:
    if isinstance(world, Listed):
        return [name for name, _ in world.choices(list(world.states)[state])]
    if isinstance(world, GymWorld):
        return [str(world.interface.first_action + action) for action in range(mdp.actions)]
    return list(world.actions)


def check_layout(world: World, layout: object) -> None:
    if layout is not None and not isinstance(world, Course):
        raise InputError("only a course has numbered layouts. Leave the layout out.")
