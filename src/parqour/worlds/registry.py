"""The kinds of world, by the name that a file gives as its `kind`."""

from collections.abc import Mapping
from typing import Any

from parqour.errors import InputError, unknown
from parqour.worlds.course.kind import CourseKind
from parqour.worlds.grid.importing import drawn_from_rewards
from parqour.worlds.grid.kind import GridKind
from parqour.worlds.gym.kind import GymKind
from parqour.worlds.kind import WorldKind
from parqour.worlds.listed.kind import ListedKind
from parqour.worlds.mission.kind import MissionKind
from parqour.worlds.schema import World, validate

KINDS: dict[str, type[WorldKind]] = {
    "grid": GridKind,
    "course": CourseKind,
    "table": ListedKind,
    "gym": GymKind,
    "mission": MissionKind,
}


def kind_of(world: World) -> WorldKind:
    return KINDS[world.kind](world)


def kind_named(keys: Mapping[str, Any]) -> str:
    """Return the kind that a file names, or else the one that its keys suggest."""
    guess = "course" if "section" in keys else "table" if "states" in keys else "grid"
    return str(keys.get("kind", guess)).strip().lower()


def build_world(keys: Mapping[str, Any]) -> World:
    keys = drawn_from_rewards(keys) if "rewards" in keys and "map" not in keys else keys
    if (kind := kind_named(keys)) not in KINDS:
        raise InputError(f"kind: {unknown('kind', kind, KINDS)}")
    return validate(KINDS[kind].model, {**keys, "kind": kind})
