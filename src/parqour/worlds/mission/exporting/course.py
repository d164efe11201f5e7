"""One layout of a course as a Malmo mission."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from lxml import etree

from parqour.errors import InputError
from parqour.worlds.course.blocks import COMPASS
from parqour.worlds.course.layouts.factory import Factory
from parqour.worlds.course.layouts.tracks import Track
from parqour.worlds.course.rules.batch import Batch
from parqour.worlds.course.rules.changing import reveal
from parqour.worlds.course.schema import Course
from parqour.worlds.mission.exporting.omissions import omissions
from parqour.worlds.mission.reading.document import NAMESPACE, add, serialise
from parqour.worlds.mission.reading.handlers import TICK_MS
from parqour.worlds.mission.reading.materials import DYES, Material, material

FLOOR = 100  # The height of the course's floor, far above the flat world.
TICKS_PER_STEP = 10  # Long enough for a jump to land.
GRID = "view"
MAX_CELLS = 60_000
COMMANDS = {
    **{way: f"move{way} 1" for way in COMPASS},
    **{f"jump-{way}": f"jump{way} 1" for way in COMPASS},
    "jump": "jumpsouth 1",
}
_BLOCKS = {
    "air": "air",
    "glass": "glass",
    "floor": "sandstone",
    "pole": "purpur_pillar",
    "hurdle": "hay_block",
    "water": "water",
    "lava": "lava",
    "finish": "redstone_block",
    "step": "prismarine",
    "stone": "cobblestone",
    "bridge": "planks",
    "tile": "gold_block",
    "wall": "brick_block",
    "bar": "nether_brick",
    "belt-west": "hardened_clay",
    "belt-east": "red_sandstone",
    "belt-north": "red_nether_brick",
    "belt-south": "nether_wart_block",
    "sheet-ice": "packed_ice",
    "bounce-pad": "noteblock",
    "lift": "purpur_block",
}
_SPARE_SOLIDS = """
lapis_block emerald_block diamond_block iron_block quartz_block obsidian end_stone netherrack
sponge snow coal_block melon_block bookshelf stonebrick mossy_cobblestone bone_block
"""
_BED = material("clay")


@dataclass(frozen=True)
class Export:
    xml: str
    omissions: list[str]  # What Malmo cannot express.
    blocks: dict[str, int]  # Minecraft's name for each kind of block that a grid can tell apart.
    animated: np.ndarray  # bool [pieces]


def export(course: Course, layout: int = 0) -> Export:
    batch = Batch.of(Factory(course), [layout])
    if batch.layouts.ground.size > MAX_CELLS:
        raise InputError(
            f"{course.name}: a course of over {MAX_CELLS:,} cells is too big to export."
        )
    for z, x in np.argwhere(batch.layouts.mutable[0]).tolist():
        reveal(batch.rules, batch.layout(0), x, z)
    return _Writer(course, batch).write()


def _materials(course: Course) -> list[Material]:
    """The user's own blocks each get a kind of Minecraft block to themselves, while those last."""
    spare = {True: _SPARE_SOLIDS.split(), False: ["structure_void", "tripwire"]}
    materials = []
    for name, block in course.all_blocks.items():
        if name in _BLOCKS or name == "runner":
            materials.append(material(_BLOCKS.get(name, "air")))
        elif spare[block.solid]:
            materials.append(material(spare[block.solid].pop(0)))
        else:
            raise InputError(f"blocks.{name}: too many kinds of your own to export. Merge some.")
    return materials


class _Writer:
    def __init__(self, course: Course, batch: Batch) -> None:
        self.course, self.batch, self.factory, self.rules = (
            course,
            batch,
            batch.factory,
            batch.rules,
        )
        layout, self.materials = batch.layout(0), _materials(course)
        self.layout = layout._replace(pieces=layout.pieces[layout.pieces["height"] > 0])
        self.west = -(self.factory.width // 2)
        self.columns = self.rules.palette[self.layout.ground]  # [z, x, y]
        self.tracks = list(self.factory.stock.tracks)
        # A bar's track goes round its home without ever being there.
        spins = np.array([all(stop[:2] != (0, 0) for stop in track) for track in self.tracks], bool)
        blinks = np.array([not all(stop.present for stop in track) for track in self.tracks], bool)
        self.spins, self.blinks = (
            spins[self.layout.pieces["track"]],
            blinks[self.layout.pieces["track"]],
        )
        self.used = np.union1d(
            self.columns, [1, *self.layout.pieces["block"][~self.spins]]
        ).tolist()
        self.names = [list(course.all_blocks)[kind] for kind in self.used]
        stated = self.rules.checkpoints
        self.dyes = list(zip(stated.each, list(DYES)[5:] + list(DYES)[:5], strict=False))
        self.wool = {
            (x, z): dye
            for checkpoint, dye in self.dyes
            for x, z in stated.cells[checkpoint["first"] :][: checkpoint["cells"]].tolist()
        }

    def write(self) -> Export:
        root = etree.Element(f"{{{NAMESPACE}}}Mission", nsmap={None: NAMESPACE})
        which = f", layout {self.batch.numbers[0]}" if self.course.generated else ""
        add(add(root, "About"), "Summary", self.course.heading + which)
        server = add(root, "ServerSection")
        conditions = add(server, "ServerInitialConditions")
        add(time := add(conditions, "Time"), "StartTime", 6000)
        add(time, "AllowPassageOfTime", "false")
        add(conditions, "Weather", "clear")
        handlers = add(server, "ServerHandlers")
        add(handlers, "FlatWorldGenerator", generatorString="3;7,2*3,2;1;", forceReset="true")
        self._draw(add(handlers, "DrawingDecorator"))
        self._animate(handlers)
        limit = self.factory.time_limit * TICKS_PER_STEP * TICK_MS
        add(handlers, "ServerQuitFromTimeUp", timeLimitMs=limit, description="out_of_time")
        add(handlers, "ServerQuitWhenAnyAgentFinishes")

        agent, runner = add(root, "AgentSection", mode="Survival"), self.batch.seats[0]
        add(agent, "Name", "Runner")
        place = {
            "x": self.west + runner["x"] + 0.5,
            "y": FLOOR + runner["y"],
            "z": runner["z"] + 0.5,
        }
        add(add(agent, "AgentStart"), "Placement", **place, yaw=0, pitch=30)
        self._sense_and_act(agent_handlers := add(agent, "AgentHandlers"))
        self._reward(agent_handlers)
        xml = serialise(root, pretty=True)
        blocks = {self.materials[kind].type: kind for kind in reversed(self.used)}
        blocks |= {"wool": list(self.course.all_blocks).index("floor")}
        return Export(
            xml,
            omissions(self.factory, self.names, self.spins, self.blinks, self.columns),
            blocks,
            ~(self.spins | self.blinks),
        )

    def _fill(
        self, drawing: Any, low: tuple[int, ...], high: tuple[int, ...], what: Material
    ) -> None:
        corners = {
            f"{axis}{end}": value + shift
            for end, cell in ((1, low), (2, high))
            for axis, value, shift in zip("xyz", cell, (self.west, FLOOR, 0), strict=True)
        }
        add(drawing, "DrawCuboid", **corners, **_looks(what))

    def _draw(self, drawing: Any) -> None:
        length, width, height = self.columns.shape
        top, floor = max(height, 3) + 1, list(self.course.all_blocks).index("floor")
        self._fill(drawing, (-1, 0, -1), (width, top, length), material("glass"))
        self._fill(drawing, (0, 0, 0), (width - 1, top, length - 1), material("air"))
        for z, y in np.ndindex(length, height):
            x = 0
            row = [
                (kind, self.wool.get((column, z)) if (kind, y) == (floor, 0) else None)
                for column, kind in enumerate(self.columns[z, :, y].tolist())
            ]
            for (kind, dye), run in groupby(row):
                first, x = x, x + len(list(run))
                what = material("wool", dye) if dye else self.materials[kind]
                if y == 0 and what.type in ("water", "lava"):
                    self._fill(drawing, (first, -1, z), (x - 1, -1, z), _BED)
                if kind:
                    self._fill(drawing, (first, y, z), (x - 1, y, z), what)
        for piece in self.layout.pieces[self.blinks]:
            self._draw_piece(drawing, piece)

    def _draw_piece(self, drawing: Any, piece: Any) -> None:
        x, y, z = (int(piece[axis]) for axis in "xyz")
        self._fill(
            drawing, (x, y, z), (x, y + int(piece["height"]) - 1, z), self.materials[piece["block"]]
        )

    def _animate(self, handlers: Any) -> None:
        groups = defaultdict(list)
        for piece in self.layout.pieces[~(self.spins | self.blinks)]:
            groups[int(piece["track"]), int(piece["lead"])].append(piece)
        for (track, lead), pieces in groups.items():
            animation = add(handlers, "AnimationDecorator", ticksPerUpdate=2 * TICKS_PER_STEP - 1)
            formulas, drawing = add(animation, "Parametric"), add(animation, "DrawingDecorator")
            for axis, field in zip("xyz", ("east", "up", "south"), strict=True):
                add(formulas, axis, _formula(self.tracks[track], field, lead))
            for piece in pieces:
                self._draw_piece(drawing, piece)

    def _sense_and_act(self, handlers: Any) -> None:
        add(handlers, "ObservationFromFullStats")
        grid, view = add(add(handlers, "ObservationFromGrid"), "Grid", name=GRID), self.course.view
        length, width, height = self.columns.shape
        if view.whole:
            grid.set("absoluteCoords", "true")
            add(grid, "min", x=self.west, y=FLOOR, z=0)
            add(grid, "max", x=self.west + width - 1, y=FLOOR + height - 1, z=length - 1)
        else:
            add(grid, "min", x=-view.side, y=-height - 1, z=-view.behind)
            add(grid, "max", x=view.side, y=height, z=view.ahead)
        # Minecraft's water does not bear a runner, who must be able to climb out of it.
        moves = add(
            handlers, "DiscreteMovementCommands", autoJump=str("water" in self.names).lower()
        )
        allowed = add(moves, "ModifierList", type="allow-list")
        used = {
            command for action in self.course.actions for command in self.course.commands_of(action)
        }
        for text in sorted({text for command, text in COMMANDS.items() if command in used}):
            add(allowed, "command", text.split()[0])

    def _reward(self, handlers: Any) -> None:
        add(handlers, "RewardForSendingCommand", reward=_decimal(self.course.command_reward))
        touches, quits = (
            add(handlers, "RewardForTouchingBlockType"),
            add(handlers, "AgentQuitFromTouchingBlockType"),
        )
        for kind, name in zip(self.used, self.names, strict=True):
            block, looks = self.course.all_blocks[name], _looks(self.materials[kind])
            if block.ends:
                add(quits, "Block", **looks, description=block.ends)
                add(touches, "Block", **looks, reward=_decimal(block.reward), behaviour="onceOnly")
            elif block.reward and block.touch != "bump":
                every = (TICKS_PER_STEP - 1) * TICK_MS if name == "water" else 1
                add(
                    touches,
                    "Block",
                    **looks,
                    reward=_decimal(block.reward),
                    behaviour="oncePerTimeSpan",
                    cooldownInMs=every,
                )
        for checkpoint, colour in self.dyes:
            add(
                touches,
                "Block",
                type="wool",
                colour=colour,
                reward=_decimal(checkpoint["reward"]),
                behaviour="onceOnly",
            )


def _looks(what: Material) -> dict[str, str]:
    return {"type": what.type} | ({"colour": what.colour} if what.colour else {})


def _decimal(value: float) -> str:
    return np.format_float_positional(value, trim="-")


def _formula(track: Track, axis: str, lead: int) -> str:
    """Write a track along one axis as f(t). Each change of slope at k adds max(0, phase - k)."""
    places = np.array([getattr(stop, axis) for stop in track])
    phase, bends = f"((t+{lead})%{len(track)})", np.diff(np.diff(places), prepend=0)
    terms = (
        f"{'+' if b > 0 else '-'}{abs(b) / 2:g}*({phase}-{k}+abs({phase}-{k}))"
        for k, b in enumerate(bends)
        if b
    )
    return f"{places[0]}{''.join(terms)}"
