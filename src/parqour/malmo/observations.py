"""What a mission's observation producers report. Each is checked once, and then called lazily."""

import json
import math
from collections.abc import Callable
from typing import Any, TypeAlias

from parqour.worlds.mission.reading.document import Node
from parqour.worlds.mission.reading.drawing import Item
from parqour.worlds.mission.reading.materials import Material
from parqour.worlds.mission.reading.setup import Setup
from parqour.worlds.mission.reading.shapes import swings
from parqour.worlds.mission.rules.episode import Moment
from parqour.worlds.mission.rules.interaction import ARMS_REACH
from parqour.worlds.mission.rules.sight import heading, sight
from parqour.worlds.mission.rules.state import EYE, FULL_HEALTH, SLOTS

MAX_GRID_CELLS = 1_000_000
SIGHT = 50.0
Sense: TypeAlias = Callable[[Moment], dict[str, Any]]


def read_senses(setup: Setup) -> list[Sense]:
    senses: list[Sense] = [_subgoal] if setup.rules.subgoals else []
    for node in setup.senses:
        name = node.name.removeprefix("ObservationFrom")
        if name in _PLAIN:
            senses.append(_PLAIN[name])
        elif name == "FullInventory":
            senses.append(_flat_inventory if node.flag("flat", True) else _listed_inventory)
        elif name in _FOR_EACH:
            child, make = _FOR_EACH[name]
            node.allow(child)
            senses += map(make, node)
    return senses


def as_json(senses: list[Sense], moment: Moment) -> str:
    keys = {key: value for sense in senses for key, value in sense(moment).items()}
    return json.dumps(keys, separators=(",", ":"))


def _full_stats(moment: Moment) -> dict[str, Any]:
    """These come from the server, which limits the pitch and drops whole turns from the yaw."""
    body, health, day = moment.body, float(moment.body["health"]), moment.setup.time_of_day
    return {
        **dict.fromkeys(("MobsKilled", "PlayersKilled", "DamageDealt", "Score", "XP"), 0),
        **dict.fromkeys(("TimeAlive", "TotalTime"), int(body["tick"])),
        "WorldTime": day.start + int(body["tick"]) * day.passes,
        **dict(zip(("XPos", "YPos", "ZPos"), moment.point, strict=True)),
        "DistanceTravelled": round(100 * body["walked"]),
        "DamageTaken": round(10 * (FULL_HEALTH - health)),
        "Life": health,
        "Food": 20,
        "IsAlive": health > 0,
        "Air": 300,
        "Name": moment.setup.agent,
        "Pitch": min(max(body["pitch"], -90.0), 90.0),
        "Yaw": math.fmod(body["yaw"], 360),
    }


def _discrete_cell(moment: Moment) -> dict[str, Any]:
    return {"cell": "({},{})".format(*(math.floor(value + 0.5) for value in moment.point[::2]))}


def _recent_commands(moment: Moment) -> dict[str, Any]:
    recent = [command.text for command in moment.commands]
    return {"CommandsSinceLastObservation": recent} if recent else {}


def _chat(moment: Moment) -> dict[str, Any]:
    said = [
        one.argument for one in moment.commands if one.verb == "chat" and one.argument[:1] != "/"
    ]
    return {"Chat": [f"<{moment.setup.agent}> {text}" for text in said]} if said else {}


def _subgoal(moment: Moment) -> dict[str, Any]:
    """`yawDelta` is the turn to the right that faces the next point, in half turns."""
    for point, _, name in moment.setup.rules.subgoals[moment.body["subgoal"] :][:1]:
        east, south = point[0] - moment.body["x"], point[2] - moment.body["z"]
        turn = math.remainder(math.degrees(math.atan2(-east, south)) - moment.body["yaw"], 360)
        place = dict(zip(("XPos", "YPos", "ZPos"), point, strict=True))
        return {"yawDelta": turn / 180, "nextSubgoal": place | {"description": name}}
    return {}


def _stacks(moment: Moment) -> list[tuple[Material, int]]:
    return [
        (moment.setup.stage.materials[kind], count) for kind, count in moment.inventory.tolist()
    ]


def _by_slot(moment: Moment, prefix: str, slots: int) -> dict[str, Any]:
    return {
        f"{prefix}_{slot}_{key}": value
        for slot, (what, count) in enumerate(_stacks(moment)[:slots])
        for key, value in ({"size": count} | _about(what, "item", "variant")).items()
    }


def _inventories(moment: Moment) -> dict[str, Any]:
    available = [{"name": "inventory", "size": SLOTS}]
    return {"inventoriesAvailable": available, "currentItemIndex": int(moment.body["in_hand"])}


def _flat_inventory(moment: Moment) -> dict[str, Any]:
    return _by_slot(moment, "InventorySlot", SLOTS) | _inventories(moment)


def _listed_inventory(moment: Moment) -> dict[str, Any]:
    listed = [
        _about(what, "type", "variant")
        | {"index": slot, "quantity": count, "inventory": "inventory"}
        for slot, (what, count) in enumerate(_stacks(moment))
        if count
    ]
    return {"inventory": listed} | _inventories(moment)


def _ray(moment: Moment) -> dict[str, Any]:
    body, terrain, (x, y, z) = moment.body, moment.terrain, moment.point
    eye, way = (x, y + EYE, z), heading(body)
    distance, cell, _ = sight(terrain.ground, terrain.changes, body, way, SIGHT)
    hit: dict[str, Any] = {}
    if distance <= SIGHT:
        what, point = terrain.at(*cell), (a + distance * b for a, b in zip(eye, way, strict=True))
        hit = {"hitType": "block", **dict(zip("xyz", point, strict=True))} | _about(
            what, "type", "variant"
        )
        hit |= {"facing": what.face.upper()} if what.face else {}
        hit |= {"prop_open": what.open} if swings(what) else {}
        if cell in moment.setup.signs and what.type.endswith("sign") and _wants_tags(moment.setup):
            lines = enumerate(moment.setup.signs[cell], start=1)
            hit["NBTTagCompound"] = {f"Text{n}": json.dumps({"text": text}) for n, text in lines}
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


def _wants_tags(setup: Setup) -> bool:
    return any(
        node.name == "ObservationFromRay" and node.flag("includeNBT") for node in setup.senses
    )


def _middle(item: Item) -> tuple[float, float, float]:
    return item.cell[0] + 0.5, float(item.cell[1]), item.cell[2] + 0.5


def _about(what: Material, name: str, variant: str) -> dict[str, Any]:
    return {
        key: value for key, value in zip((name, "colour", variant), what, strict=False) if value
    }


def _grid(node: Node) -> Sense:
    name, absolute = node.word("name"), node.flag("absoluteCoords")
    low, high = ([math.trunc(value) for value in node.one(end).point()] for end in ("min", "max"))
    size = [max(0, b - a + 1) for a, b in zip(low, high, strict=True)]
    if max(math.prod(size), *size) > MAX_GRID_CELLS:
        raise node.fault(f"it has over {MAX_GRID_CELLS:,} cells, which is the limit. Shrink it.")

    def sense(moment: Moment) -> dict[str, Any]:
        x, y, z = (
            a if absolute else a + math.floor(at) for a, at in zip(low, moment.point, strict=True)
        )
        terrain = moment.terrain
        kinds = terrain.voxels((x, y, z), (x + size[0], y + size[1], z + size[2]))
        names = [one.type for one in terrain.materials]
        return {name: [names[kind] for kind in kinds.transpose(2, 0, 1).ravel().tolist()]}

    return sense


def _distance(node: Node) -> Sense:
    name, point = f"distanceFrom{node.word('name')}", node.point()
    return lambda moment: {name: math.dist(point, moment.point)}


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
        if (moment.body["tick"] - 1) % every:
            return {}
        body = moment.body
        me = {
            "name": moment.setup.agent,
            "yaw": body["yaw"],
            "pitch": body["pitch"],
            "life": body["health"],
        }
        me |= {f"motion{axis.upper()}": body[f"v{axis}"] for axis in "xyz"}
        items = [
            entity(index + 1, _middle(item), quantity=1, **_about(item.what, "name", "variation"))
            for index, item in moment.items()
            if all(
                abs(a - b) < r for a, b, r in zip(_middle(item), moment.point, reach, strict=True)
            )
        ]
        return {name: [entity(0, moment.point, **me), *items]}

    return sense


_PLAIN = {
    "FullStats": _full_stats,
    "DiscreteCell": _discrete_cell,
    "Ray": _ray,
    "Chat": _chat,
    "HotBar": lambda moment: _by_slot(moment, "Hotbar", 9),
    "RecentCommands": _recent_commands,
}
_FOR_EACH = {
    "Grid": ("Grid", _grid),
    "Distance": ("Marker", _distance),
    "NearbyEntities": ("Range", _nearby),
}
MAY_BE_EMPTY = (_ray, _recent_commands, _chat, _subgoal)
