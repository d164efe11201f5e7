"""What a mission asks for that is ignored, is made simpler, or will not do what was meant."""

import math
import re
from collections.abc import Iterator, Sequence

from parqour.worlds.mission.reading.animation import Stage
from parqour.worlds.mission.reading.document import Node
from parqour.worlds.mission.reading.handlers import Point
from parqour.worlds.mission.reading.shapes import unsimulated
from parqour.worlds.mission.rules.commands import Handler
from parqour.worlds.mission.rules.terrain import Box

LOOKED_AT = 200  # Drawings of sand or a liquid.
_IGNORED = {
    "EnderBoxInventory": "containers are not simulated.",
    "DrawContainer": "it is drawn, with nothing in it.",
    "DepthScaling": "depth is always scaled between each frame's own extremes.",
    "ColourSpec": "blocks get Parqour's own colours.",
}


def remarks(
    root: Node, stage: Stage, edits: Sequence[Box], start: Point, handlers: Sequence[Handler]
) -> list[str]:
    found = [*_about_elements(root), *_about_blocks(stage, edits)]
    moves = {handler.kind for handler in handlers} & {"DiscreteMovement", "AbsoluteMovement"}
    if moves == {"DiscreteMovement"} and abs(start[0] % 1 - 0.5) + abs(start[2] % 1 - 0.5) > 0.01:
        x, z = (math.floor(value) + 0.5 for value in start[::2])
        found.append(
            "Discrete moves need a start at a cell's centre, and Malmo undoes every one from "
            f"x = {start[0]:g}, z = {start[2]:g}. Start at x = {x:g}, z = {z:g}."
        )
    return list(dict.fromkeys(found))


def _about_elements(root: Node) -> Iterator[str]:
    seen = root.descendants("VideoProducer") or root.descendants("LuminanceProducer")
    for node in root.descendants("AllowSpawning"):
        if node.flag(None):
            yield f"line {node.line}: AllowSpawning is on, and no mobs spawn here."
    for node in root.descendants("Weather") if seen else ():
        if node.text.lower() in ("rain", "thunder"):
            yield f"line {node.line}: Weather: frames always show a clear day."
    for node in root.descendants("StartTime") if seen else ():
        if 12_000 < node.number(None) % 24_000 < 23_500:
            yield f"line {node.line}: StartTime: frames always show a clear day."
    for node in root.descendants("FlatWorldGenerator"):
        if features := re.findall(
            "village|lake|dungeon|mineshaft|decoration", node.word("generatorString", "")
        ):
            yield f"line {node.line}: the flat world has no {features[0]} here."
    for node in root.descendants("AgentSection"):
        if node.word("mode", "").lower() == "spectator":
            yield f"line {node.line}: a spectator is unharmed here, but falls and collides."
    for name, remark in _IGNORED.items():
        for node in root.descendants(name)[:1]:
            yield f"line {node.line}: {name}: {remark}"


def _about_blocks(stage: Stage, edits: Sequence[Box]) -> Iterator[str]:
    drawn = {edit[6] for edit in edits} | set(stage.layers)
    drawn |= {kind for animation in stage.animations for kind in animation.shape[:, 6].tolist()}
    by_remark: dict[str, set[str]] = {}
    for what in (stage.materials[kind] for kind in drawn):
        by_remark.setdefault(unsimulated(what), set()).add(what.type)
    yield from (
        f"{', '.join(sorted(names))}: {why}." for why, names in sorted(by_remark.items()) if why
    )
    terrain, names = stage.at(0), [what.key for what in stage.materials]
    loose = [edit for edit in edits if names[edit[6]] in ("sand", "gravel", "water", "lava")]
    for x, y, z, *_, kind in loose[:LOOKED_AT]:
        ways = [(0, -1, 0), *[(-1, 0, 0), (0, 0, -1)] * (names[kind] in ("water", "lava"))]
        if terrain.at(x, y, z).key == names[kind] and any(
            terrain.at(x + east, y + up, z + south).type == "air" for east, up, south in ways
        ):
            yield f"{names[kind]} stays where it is drawn here, and neither falls nor flows."
