"""Each kind of world answers for itself. Nothing here can import the solver."""

from typing import Any

from parqour.kinds.base import WorldKind
from parqour.kinds.course import CourseKind
from parqour.kinds.grid import GridKind
from parqour.kinds.gym import GymKind
from parqour.kinds.listed import ListedKind
from parqour.kinds.mission import MissionKind
from parqour.worlds.reading import World

_KINDS: dict[str, type[WorldKind[Any]]] = {
    "grid": GridKind,
    "course": CourseKind,
    "table": ListedKind,
    "gym": GymKind,
    "mission": MissionKind,
}


def kind_of(world: World) -> WorldKind[World]:
    return _KINDS[world.kind](world)
