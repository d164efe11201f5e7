"""Malmo's MazeDecorator: a field that loses random cells but keeps a route, and its blocks.

Every draw from the generator is in Malmo's order. A cell is x + z * width.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from parqour.errors import InputError, blame
from parqour.worlds.mission.reading.document import Node
from parqour.worlds.mission.reading.drawing import Sketch
from parqour.worlds.mission.reading.handlers import Marker
from parqour.worlds.mission.reading.java_random import JavaRandom, read_seed
from parqour.worlds.mission.reading.materials import Material, block_name, dye, material

_SIDES = ((-1, 0), (1, 0), (0, -1), (0, 1))
_CORNERS = ((-1, 1), (-1, -1), (1, 1), (1, -1))
PATIENCE = 100_000  # Draws for an end cell. Where none fits, Malmo tries for ever.


class Field:
    def __init__(self, width: int, length: int, diagonals: bool, random: JavaRandom) -> None:
        self.width, self.length, self.diagonals, self.random = width, length, diagonals, random
        self.open = [True] * (width * length)
        self.start = self.end = 0
        self.route: list[int] = []
        ways = _SIDES + _CORNERS * diagonals
        self._beside = [
            [
                x + dx + (z + dz) * width
                for dx, dz in ways
                if 0 <= x + dx < width and 0 <= z + dz < length
            ]
            for z in range(length)
            for x in range(width)
        ]

    def carve(self, chance: float, variance: float, start_at_edge: bool, end_at_edge: bool) -> None:
        cells, random = len(self.open), self.random
        share = np.float32(
            float(np.float32(chance))
            + (random.next_float() - 0.5) * 2 * float(np.float32(variance))
        )
        budget = cells - int(np.float32(cells) * share.clip(0, 1))  # The cells that remain.
        budget = self.length if budget < 2 else budget
        offset = max(0, self.length - budget) if end_at_edge else 0
        x, z = random.next_int(self.width), offset + random.next_int(self.length - offset)
        if start_at_edge:
            z, budget = 0, self.length if offset else budget
        self.start, self.end = x + z * self.width, self._choose_end(x, z, budget, end_at_edge)
        self._remove(cells - budget, budget)

    def _choose_end(self, x: int, z: int, budget: int, at_edge: bool) -> int:
        anywhere = budget > self.width + self.length
        reach = max(self.width, self.length) if anywhere else budget - 1
        west, north = max(0, x - reach), max(0, z - reach)
        across, down = (
            min(self.width, x + reach + 1) - west,
            min(self.length, z + reach + 1) - north,
        )
        for _ in range(PATIENCE):
            end_x, drawn_z = west + self.random.next_int(across), north + self.random.next_int(down)
            end_z = self.length - 1 if at_edge else drawn_z
            apart = (abs(end_x - x), abs(end_z - z))
            near = (max(apart) if self.diagonals else sum(apart)) < budget
            if (end_x, end_z) != (x, z) if anywhere else near:
                return end_x + end_z * self.width
        raise InputError("no end cell fits this maze. Enlarge it, or lower GapProbability.")

    def _remove(self, gaps: int, budget: int) -> None:
        order, tried, stale = list(range(len(self.open))), 0, True
        self.route = self._shortest()
        on_route = set(self.route)
        while gaps and tried < len(order):
            slot = tried + self.random.next_int(len(order) - tried)
            cell, order[slot] = order[slot], order[tried]
            tried += 1
            if cell in (self.start, self.end):
                continue
            self.open[cell] = False
            if stale or cell in on_route:
                route = self._shortest()
                stale = not 0 < len(route) <= budget
                if stale:
                    self.open[cell] = True
                    continue
                self.route, on_route = route, set(route)
            gaps -= 1

    def _shortest(self) -> list[int]:
        came_from, queue = {self.start: self.start}, deque([self.start])
        while queue and self.end not in came_from:
            for cell in self._beside[here := queue.popleft()]:
                if self.open[cell] and cell not in came_from:
                    came_from[cell] = here
                    queue.append(cell)
        route = [self.end] * (self.end in came_from)
        while route and route[-1] != self.start:
            route.append(came_from[route[-1]])
        return route[::-1]

    def waypoints(self, count: int) -> set[int]:
        """Draw from the cells in reach, short of the end. Malmo's search can list the start too."""
        listed, seen, queue = [], {self.end}, deque([self.start])
        while queue:
            for cell in self._beside[queue.popleft()]:
                if self.open[cell] and cell not in seen:
                    seen.add(cell)
                    listed.append(cell)
                    queue.append(cell)
        for index in range(min(count, len(listed))):
            slot = index + self.random.next_int(len(listed) - index)
            listed[index], listed[slot] = listed[slot], listed[index]
        return set(listed[:count])

    def corners(self, clearance: float) -> list[int]:
        """Return the cells between the route's ends that are left once it is pulled straight."""
        corners, anchor = [], self.start
        for middle, ahead in zip(self.route[1:], self.route[2:], strict=False):
            if not self._in_sight(anchor, ahead, clearance):
                corners.append(anchor := middle)
        return corners

    def _in_sight(self, source: int, target: int, clearance: float) -> bool:
        (z1, x1), (z2, x2) = divmod(source, self.width), divmod(target, self.width)
        samples = math.ceil(5 * math.sqrt((x2 - x1) ** 2 + (z2 - z1) ** 2))
        offsets = {(0.0, 0.0)} | {(a * clearance, b * clearance) for a, b in _CORNERS}
        for sample in range(samples):
            x, z = (
                x1 + 0.5 + (x2 - x1) * (sample / samples),
                z1 + 0.5 + (z2 - z1) * (sample / samples),
            )
            if not all(self.open[int(x + dx) + int(z + dz) * self.width] for dx, dz in offsets):
                return False
        return True


MAX_CELLS = 128 * 128
_PARTS = ("Start", "End", "Floor", "Path", "OptimalPath", "Subgoal", "Gap")  # In the order drawn.
_OTHERS = ("SizeAndPosition", "Seed", "MaterialSeed", "AllowDiagonalMovement", "GapProbability")
_EXTRAS = ("Waypoints", "AddQuitProducer", "AddNavigationObservations", "Description")


class Maze(NamedTuple):
    start: tuple[float, float, float]
    exits: list[Marker]
    subgoals: list[Marker]


def draw_maze(node: Node, sketch: Sketch, clock: int) -> Maze:
    """`clock` stands in for a seed of "random"."""
    node.allow(*(f"{part}Block" for part in _PARTS), *_OTHERS, *_EXTRAS)
    size = node.one("SizeAndPosition")
    width, length = size.whole("width", 10, low=1), size.whole("length", 10, low=1)
    if not 2 <= width * length <= MAX_CELLS:
        raise size.fault(f"a maze has from 2 to {MAX_CELLS:,} cells, not {width * length:,}.")
    scale, height = size.whole("scale", 1, low=1, high=100), size.whole("height", 100, low=0)
    west, floor, north = (
        size.whole("xOrigin", 0),
        size.whole("yOrigin", 55),
        size.whole("zOrigin", 0),
    )

    seed = read_seed(given, given.text, clock) if (given := node.find("Seed")) else clock
    other = read_seed(given, given.text, clock) if (given := node.find("MaterialSeed")) else seed
    random, paints = JavaRandom(seed), JavaRandom(other)
    blocks, heights = _read_parts(node, random, paints)
    waypoints = node.find("Waypoints")
    waypoint = waypoints and (waypoints.find("WaypointBlock") or waypoints.one("WaypointItem"))
    waypoint_material = _pick(waypoint, paints)

    diagonals, gaps = node.find("AllowDiagonalMovement"), node.one("GapProbability")
    field = Field(width, length, diagonals is not None and diagonals.flag(None), random)
    at_edge = (node.one(f"{part}Block").flag("fixedToEdge") for part in ("Start", "End"))
    with blame(f"line {node.line}: {node.name}"):
        field.carve(gaps.number(None), gaps.number("variance", 0), *at_edge)
    marked = field.waypoints(waypoints.whole("quantity", low=0)) if waypoints else set()
    walled = heights["Gap"] > heights["OptimalPath"] and blocks["Gap"].type != "air"
    corners = field.corners(0.2 * walled)
    parts = dict.fromkeys(field.route, "OptimalPath") | dict.fromkeys(corners, "Subgoal")
    parts |= {field.start: "Start"} | {field.end: "End"}

    def column(x: int, z: int, side: int, low: int, high: int, what: Material) -> None:
        sketch.fill((x, floor + low, z), (x + side - 1, floor + high, z + side - 1), what)

    far = (west + width * scale - 1, north + length * scale - 1)
    sketch.fill((west, floor, north), (far[0], floor + height - 1, far[1]), material("air"))
    sketch.fill((west, floor, north), (far[0], floor, far[1]), blocks["Floor"])
    for cell, is_open in enumerate(field.open):
        x, z = west + cell % width * scale, north + cell // width * scale
        part = parts.get(cell, "Path" if is_open else "Gap")
        column(x, z, scale, 1, heights[part], blocks[part])
        x, z = x + scale // 2, z + scale // 2
        if waypoint and cell in marked and waypoint.name == "WaypointItem":
            sketch.drop(waypoint_material, (x, floor + heights[part] + 1, z))
        elif cell in marked and cell != field.start:
            column(x, z, 1, 1, heights[part], material("air"))
            column(x, z, 1, 1, heights["Path"], waypoint_material)

    def middle(cell: int, part: str) -> tuple[float, float, float]:
        x, z = west + scale * (cell % width + 0.5), north + scale * (cell // width + 0.5)
        return x, floor + 1 + heights[part], z

    exits = [
        Marker(middle(field.end, "OptimalPath"), 0.5 + scale / 2, quitter.word("description", ""))
        for quitter in node.all("AddQuitProducer")
    ]
    way = [field.start, *corners, field.end] if node.find("AddNavigationObservations") else []
    subgoals = [
        Marker(middle(cell, "OptimalPath"), 1.0, f"MazeSubpoint_{number}")
        for number, cell in enumerate(way, start=1)
    ]
    return Maze(middle(field.start, "Start"), exits, subgoals)


def _read_parts(
    node: Node, random: JavaRandom, paints: JavaRandom
) -> tuple[dict[str, Material], dict[str, int]]:
    blocks: dict[str, Material] = {}
    heights: dict[str, int] = {}
    for part, before in zip(_PARTS, ("", *_PARTS), strict=False):
        if part in ("OptimalPath", "Subgoal") and not node.find(f"{part}Block"):
            blocks[part], heights[part] = blocks[before], heights[before]
            continue
        given = node.one(f"{part}Block")
        blocks[part], heights[part] = _pick(given, paints), given.whole("height", 1)
        if part != "Floor" and (variance := given.whole("heightVariance", 0, low=0)):
            heights[part] += random.next_int(2 * variance + 1) - variance
    return blocks, heights


def _pick(node: Node | None, random: JavaRandom) -> Material:
    if node is None:
        return material("air")
    lists = (node.word(key, "").split() for key in ("type", "colour", "variant"))
    name, colour, variant = (words[random.next_int(len(words))] if words else "" for words in lists)
    if node.name == "WaypointItem":
        return Material(name.lower(), dye(node, colour), variant.lower())
    return material(block_name(node, name or "air"), dye(node, colour), variant)
