"""From a name or a path to a checked world, and from a world to its table."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from pydantic_core import to_jsonable_python

from parqour.errors import InputError, blame, unknown
from parqour.sim.layouts.factory import Factory
from parqour.tables.course import course_table
from parqour.tables.grid import grid_table
from parqour.tables.mdp import Mdp
from parqour.worlds.builtin import BUILTINS
from parqour.worlds.course import Course
from parqour.worlds.reading import World, build_world, override, read_keys

WorldLike: TypeAlias = World | str | PathLike[str]


def load(world: WorldLike, changes: Mapping[str, Any] | None = None) -> World:
    """Return a world, given itself, a built-in's name or a file's path.

    `changes` overrides keys by dotted name, as in `{"section.1.density": 0.3}`.
    """
    if isinstance(world, World):
        if not changes:
            return world
        with blame(world.name):
            return from_keys(override(world.model_dump(mode="json"), changes))
    path = locate(world)
    with blame(world):
        return from_keys(override(read_keys(path), changes or {}))


def locate(world: str | PathLike[str]) -> Path:
    if world in BUILTINS:
        return BUILTINS[str(world)]
    path = Path(world)
    if path.is_file():
        return path
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"{path}: there is no such file. `parqour new` writes one to edit.")
    raise InputError(unknown("world", str(world), BUILTINS))


def from_keys(keys: Mapping[str, Any]) -> World:
    """Return the world with these keys. A course must be one that can be finished."""
    world = build_world(keys)
    if not isinstance(world, Course):
        return world
    factory = Factory(world)
    factory.draw([0])
    # With every default spelt out, a stored world means the same if a default changes.
    spelt_out = world.model_dump(mode="json")
    for section, settings in zip(spelt_out["section"], factory.settings, strict=True):
        section |= to_jsonable_python(settings)
    return build_world(spelt_out)


def is_generated(world: World) -> bool:
    return isinstance(world, Course) and world.generated


def table_of(world: World, layout: int | None = None) -> Mdp:
    """Return a world's table. For a generated course it is that of one layout, by default 0."""
    with blame(world.name):
        if isinstance(world, Course):
            return course_table(Factory(world), layout or 0).mdp
        check_layout(world, layout)
        return grid_table(world)


def check_layout(world: World, layout: object) -> None:
    if layout is not None and not isinstance(world, Course):
        raise InputError("only a course has numbered layouts. Leave the layout out.")
