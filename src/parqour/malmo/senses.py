"""What a mission's observation producers report. Each is checked once, and then called lazily."""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from parqour.missions.reading.document import Node
from parqour.missions.reading.drawing import Item
from parqour.missions.reading.materials import Material
from parqour.missions.reading.setup import Setup
from parqour.missions.simulating.body import EYE, FULL_HEALTH, Body
from parqour.missions.simulating.terrain import Terrain

MAX_GRID_CELLS = 1_000_000
SIGHT, ARMS_REACH = 50, 4.5


@dataclass(frozen=True, slots=True)
class Moment:
    """All that an observation or a frame of one tick is made from."""

    setup: Setup
    terrain: Terrain
    body: Body
    tick: int
    walked: float
    taken: frozenset[int]
    commands: list[str]

    def items(self) -> Iterator[tuple[int, Item]]:
        return (pair for pair in enumerate(self.setup.items) if pair[0] not in self.taken)


Sense: TypeAlias = Callable[[Moment], dict[str, Any]]


def read_senses(setup: Setup) -> list[Sense]:
    senses: list[Sense] = []
    for node in setup.senses:
        name = node.name.removeprefix("ObservationFrom")
        if name in _PLAIN:
            senses.append(_PLAIN[name])
        elif name in _FOR_EACH:
            child, make = _FOR_EACH[name]
            node.allow(child)
            senses += map(make, node)
    return senses


def as_json(senses: list[Sense], moment: Moment) -> str:
    keys = {key: value for sense in senses for key, value in sense(moment).items()}
    return json.dumps(keys, separators=(",", ":"))


def _full_stats(moment: Moment) -> dict[str, Any]:
    body = moment.body
    return {
        **dict.fromkeys(("MobsKilled", "PlayersKilled", "DamageDealt", "Score", "XP"), 0),
        **dict.fromkeys(("TimeAlive", "WorldTime", "TotalTime"), moment.tick),
        **dict(zip(("XPos", "YPos", "ZPos"), map(float, body.point), strict=True)),
        "DistanceTravelled": round(100 * moment.walked),
        "DamageTaken": round(10 * (FULL_HEALTH - body.health)),
        "Life": body.health,
        "Food": 20,
        "IsAlive": body.health > 0,
        "Air": 300,
        "Name": moment.setup.agent,
        "Pitch": body.pitch,
        "Yaw": body.yaw,
    }


def _discrete_cell(moment: Moment) -> dict[str, Any]:
    return {"cell": f"({math.floor(moment.body.x + 0.5)},{math.floor(moment.body.z + 0.5)})"}


def _recent_commands(moment: Moment) -> dict[str, Any]:
    return {"CommandsSinceLastObservation": moment.commands} if moment.commands else {}


def _ray(moment: Moment) -> dict[str, Any]:
    body = moment.body
    yaw, pitch, eye = (
        math.radians(body.yaw),
        math.radians(body.pitch),
        (body.x, body.y + EYE, body.z),
    )
    way = (-math.sin(yaw) * math.cos(pitch), -math.sin(pitch), math.cos(yaw) * math.cos(pitch))
    hit: dict[str, Any] = {}
    distance, cell = 0.0, [math.floor(value) for value in eye]
    while distance <= SIGHT and not hit:
        if (what := moment.terrain.at(*cell)).key not in ("air", "water", "lava"):
            point = (start + distance * step for start, step in zip(eye, way, strict=True))
            hit = {
                "hitType": "block",
                **dict(zip("xyz", point, strict=True)),
                **_about(what, "type", "variant"),
            }
            break
        # How far along the ray it leaves this cell, by each axis.
        exits = [
            (c + (d > 0) - e) / d if abs(d) > 1e-9 else math.inf
            for c, e, d in zip(cell, eye, way, strict=True)
        ]
        distance = min(exits)
        axis = exits.index(distance)
        cell[axis] += 1 if way[axis] > 0 else -1
    for _, item in moment.items():
        offset = [middle - start for middle, start in zip(_middle(item), eye, strict=True)]
        offset[1] += 0.125
        along = sum(a * b for a, b in zip(offset, way, strict=True))
        if 0 < along < min(distance, SIGHT) and math.hypot(*offset) ** 2 - along**2 < 0.15**2:
            place = dict(zip("xyz", _middle(item), strict=True))
            hit, distance = (
                {
                    "hitType": "item",
                    **place,
                    **_about(item.what, "type", "variant"),
                    "stackSize": 1,
                },
                along,
            )
    return (
        {"LineOfSight": hit | {"inRange": distance <= ARMS_REACH, "distance": distance}}
        if hit
        else {}
    )


def _middle(item: Item) -> tuple[float, float, float]:
    return item.cell[0] + 0.5, float(item.cell[1]), item.cell[2] + 0.5


def _about(what: Material, name: str, variant: str) -> dict[str, str]:
    return {key: value for key, value in zip((name, "colour", variant), what, strict=True) if value}


def _grid(node: Node) -> Sense:
    name, absolute = node.word("name"), node.flag("absoluteCoords")
    low, high = ([math.trunc(value) for value in node.one(end).point()] for end in ("min", "max"))
    size = [max(0, b - a + 1) for a, b in zip(low, high, strict=True)]
    if max(math.prod(size), *size) > MAX_GRID_CELLS:
        raise node.fault(f"it has over {MAX_GRID_CELLS:,} cells, which is the limit. Shrink it.")

    def sense(moment: Moment) -> dict[str, Any]:
        x, y, z = (
            a if absolute else a + math.floor(at)
            for a, at in zip(low, moment.body.point, strict=True)
        )
        kinds = moment.terrain.voxels((x, y, z), (x + size[0], y + size[1], z + size[2]))
        names = [one.type for one in moment.terrain.materials]
        return {name: [names[kind] for kind in kinds.transpose(2, 0, 1).ravel().tolist()]}

    return sense


def _distance(node: Node) -> Sense:
    name, point = f"distanceFrom{node.word('name')}", node.point()
    return lambda moment: {name: math.dist(point, moment.body.point)}


def _nearby(node: Node) -> Sense:
    name, reach = node.word("name"), [node.number(f"{axis}range") for axis in "xyz"]
    every = node.whole("update_frequency", 1, low=1)

    def entity(number: int, point: tuple[float, float, float], **more: Any) -> dict[str, Any]:
        still = dict.fromkeys(("yaw", "pitch", "motionX", "motionY", "motionZ"), 0.0)
        return (
            still
            | dict(zip("xyz", point, strict=True))
            | {"id": f"00000000-0000-0000-0000-{number:012}"}
            | more
        )

    def sense(moment: Moment) -> dict[str, Any]:
        if (moment.tick - 1) % every:
            return {}
        body = moment.body
        me = {"name": moment.setup.agent, "yaw": body.yaw, "pitch": body.pitch, "life": body.health}
        items = [
            entity(index + 1, _middle(item), quantity=1, **_about(item.what, "name", "variation"))
            for index, item in moment.items()
            if all(abs(a - b) < r for a, b, r in zip(_middle(item), body.point, reach, strict=True))
        ]
        return {name: [entity(0, body.point, motionY=body.speed, **me), *items]}

    return sense


_PLAIN = {
    "FullStats": _full_stats,
    "DiscreteCell": _discrete_cell,
    "Ray": _ray,
    "RecentCommands": _recent_commands,
}
_FOR_EACH = {
    "Grid": ("Grid", _grid),
    "Distance": ("Marker", _distance),
    "NearbyEntities": ("Range", _nearby),
}
MAY_BE_EMPTY = (_ray, _recent_commands)
