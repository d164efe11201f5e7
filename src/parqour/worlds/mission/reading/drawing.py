"""The flat world's layers, and the shapes of a DrawingDecorator."""

import math
import re
from typing import NamedTuple

import numpy as np

from parqour.worlds.mission.reading.document import Node
from parqour.worlds.mission.reading.materials import (
    BY_ID,
    DYES,
    Material,
    block_name,
    item_of,
    material,
    material_of,
)
from parqour.worlds.mission.rules.palette import Kinds
from parqour.worlds.mission.rules.terrain import HEIGHT, Box, Cell

DEFAULT_LAYERS = "7,2*3,2"
MAX_BLOCKS = 100_000_000  # In one shape.
MAX_EDITS = 1_000_000


class Item(NamedTuple):
    what: Material
    cell: Cell


def read_layers(node: Node, kinds: Kinds) -> list[int]:
    """Return the kind of block at each level, from a string such as "3;7,220*1,5*3,2;3;"."""
    parts = node.word("generatorString", "").split(";")
    layers: list[int] = []
    for layer in (parts[min(1, len(parts) - 1)].strip() or DEFAULT_LAYERS).split(","):
        match = re.fullmatch(
            r"(?:(\d{1,9})[*x])?(?:minecraft:)?(\w{1,40})(?::(\d{1,9}))?", layer.strip()
        )
        if not match or (match[2].isdecimal() and int(match[2]) not in BY_ID):
            raise node.fault(
                f"the layer {layer!r:.40} should be a block, as in 7 or 2*minecraft:dirt."
            )
        name = BY_ID[int(match[2])] if match[2].isdecimal() else block_name(node, match[2])
        kind = kinds.number(material(name, list(DYES)[int(match[3] or 0) % len(DYES)]))
        layers += [kind] * min(int(match[1] or 1), HEIGHT - len(layers))
    return layers


class Sketch:
    """Edits and items, in the order in which they are drawn."""

    def __init__(self, kinds: Kinds) -> None:
        self.kinds = kinds
        self.edits: list[Box] = []
        self.signs: dict[Cell, list[str]] = {}
        self._items: list[tuple[Item, int]] = []  # Each with how many edits came before it.

    def fill(self, low: Cell, high: Cell, what: Material) -> None:
        self.edits.append((*low, *high, self.kinds.number(what)))

    def drop(self, what: Material, cell: Cell) -> None:
        self._items.append((Item(what, cell), len(self.edits)))

    def items(self) -> list[Item]:
        """Return those that no later block was drawn over."""
        edits = np.array(self.edits if self._items else [], np.int64).reshape(-1, 7)
        return [
            item
            for item, before in self._items
            if not ((edits[before:, :3] <= item.cell) & (edits[before:, 3:6] >= item.cell))
            .all(1)
            .any()
        ]

    def draw(self, decorator: Node) -> None:
        for node in decorator:
            match node.name:
                case "DrawBlock" | "DrawSign" | "DrawContainer":
                    self.fill(cell := node.cell(), cell, material_of(node))
                    if node.name == "DrawSign":
                        self.signs[cell] = [node.word(f"line{n}", "") for n in (1, 2, 3, 4)]
                case "DrawCuboid":
                    (x1, x2), (y1, y2), (z1, z2) = map(
                        sorted, zip(node.cell("1"), node.cell("2"), strict=True)
                    )
                    self._check(node, (x2 - x1 + 1) * (y2 - y1 + 1) * (z2 - z1 + 1), 1)
                    self.fill((x1, y1, z1), (x2, y2, z2), material_of(node))
                case "DrawSphere":
                    self._sphere(node)
                case "DrawLine":
                    self._line(node)
                case "DrawItem":
                    self.drop(item_of(node), node.cell())
                case "DrawEntity":
                    raise node.refusal(f"mobs, such as this {node.word('type', 'one')}")
                case _:
                    shapes = (
                        "Block",
                        "Cuboid",
                        "Sphere",
                        "Line",
                        "Item",
                        "Entity",
                        "Sign",
                        "Container",
                    )
                    decorator.allow(*(f"Draw{shape}" for shape in shapes))

    def _check(self, node: Node, blocks: int, edits: int) -> None:
        if blocks > MAX_BLOCKS:
            raise node.fault(f"it draws {blocks:,} blocks; the limit is {MAX_BLOCKS:,}. Shrink it.")
        if len(self.edits) + edits > MAX_EDITS:
            raise node.fault(f"the drawing passes the limit of {MAX_EDITS:,} columns. Shrink it.")

    def _sphere(self, node: Node) -> None:
        (x, y, z), radius, what = node.cell(), node.whole("radius", low=0), material_of(node)
        self._check(node, 4 * radius**3, 4 * radius**2)
        for east in range(-radius, radius + 1):
            across = math.isqrt(radius**2 - east**2)
            for south in range(-across, across + 1):
                up = math.isqrt(radius**2 - east**2 - south**2)
                self.fill((x + east, y - up, z + south), (x + east, y + up, z + south), what)

    def _line(self, node: Node) -> None:
        start, end, what = np.array(node.cell("1")), np.array(node.cell("2")), material_of(node)
        stair = material_of(node, "steptype") if node.word("steptype", "") else what
        count = max(1, int(abs(end - start).max()))
        self._check(node, count, 2 * count)
        stride = (end - start).astype(np.float32) / np.float32(count)
        samples = (
            start.astype(np.float32) + np.arange(count + 1, dtype=np.float32)[:, None] * stride
        )
        last = start.tolist()
        for x, y, z in np.floor(samples + np.float32(0.5)).astype(int).tolist():
            used = what if y == last[1] else stair
            self.fill((x, y, z), (x, y, z), used)
            if x != last[0] and z != last[2]:  # So that the line can be walked.
                self.fill((x, y, last[2]), (x, y, last[2]), used)
            last = [x, y, z]
