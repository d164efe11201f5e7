"""The MazeDecorator: its materials, and the blocks of its floor plan."""

from typing import NamedTuple

from parqour.errors import blame
from parqour.missions.reading.carving import Field
from parqour.missions.reading.document import Node
from parqour.missions.reading.drawing import Sketch
from parqour.missions.reading.handlers import Marker
from parqour.missions.reading.java_random import JavaRandom, read_seed
from parqour.missions.reading.materials import Material, block_name, dye, material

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
