"""From a mission's XML to all that the engine needs. What it cannot simulate is refused."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from parqour.errors import InputError, unknown
from parqour.worlds.mission.reading.animation import Animation, Stage
from parqour.worlds.mission.reading.document import Node
from parqour.worlds.mission.reading.drawing import Item, Sketch, read_layers
from parqour.worlds.mission.reading.handlers import TICK_MS, MissionRules, Point
from parqour.worlds.mission.reading.materials import item_of
from parqour.worlds.mission.reading.maze import draw_maze
from parqour.worlds.mission.reading.remarks import remarks
from parqour.worlds.mission.rules.commands import ORDER, VERBS, Command, Handler, Op
from parqour.worlds.mission.rules.packing import ITEM, PackedRules, packed
from parqour.worlds.mission.rules.palette import Kinds
from parqour.worlds.mission.rules.physics import RESTING
from parqour.worlds.mission.rules.state import BODY, CLAIM, FULL_HEALTH, SLOTS, STACK, MissionState
from parqour.worlds.mission.rules.terrain import CHANGE, HEIGHT, Cell, Terrain
from parqour.worlds.schema import RULES_VERSION

ROOM = 1_024  # For an episode's changes and claims, at first.
_REFUSED = {
    **dict.fromkeys(("DefaultWorldGenerator", "BiomeGenerator"), "generated terrain"),
    "FileWorldGenerator": "a saved Minecraft world",
    "ClassroomDecorator": "Classroom buildings",
    **{
        f"{name}Decorator": "this decorator"
        for name in ("Snake", "MovingTarget", "BuildBattle", "Navigation")
    },
    "TurnBasedCommands": "taking turns",
    "RewardForStructureCopying": "building",
    "RewardForDistanceTraveledToCompassTarget": "the compass",
}
# These count what the agent holds, so they matter only if there are items to hold.
_ABOUT_HOLDINGS = tuple(
    f"{kind}{what}"
    for kind in ("RewardFor", "AgentQuitFrom")
    for what in ("PossessingItem", "CollectingItemQuantity")
)
# These wait for mobs or commands that are refused in their own right.
_NEVER_TRIGGERED = (
    *(
        f"{kind}{what}"
        for kind in ("RewardFor", "AgentQuitFrom")
        for what in ("CraftingItem", "SmeltingItem", "CatchingMob")
    ),
    "RewardForDamagingEntity",
)
SENSES = (
    *(f"{name}Producer" for name in ("Video", "Depth", "Luminance", "ColourMap")),
    *(
        f"ObservationFrom{name}"
        for name in (
            "FullStats",
            "Grid",
            "DiscreteCell",
            "Distance",
            "NearbyEntities",
            "Ray",
            "RecentCommands",
            "HotBar",
            "FullInventory",
            "Chat",
        )
    ),
)
_UNSENSED = tuple(
    f"ObservationFrom{name}" for name in ("Compass", "Human", "System", "TurnScheduler")
)
_RULES = (
    *(
        f"RewardFor{name}"
        for name in (
            "SendingCommand",
            "TouchingBlockType",
            "ReachingPosition",
            "CollectingItem",
            "TimeTaken",
            "MissionEnd",
            "DiscardingItem",
            "SendingMatchingChatMessage",
        )
    ),
    *(
        f"AgentQuitFrom{name}"
        for name in (
            "TouchingBlockType",
            "CollectingItem",
            "ReachingPosition",
            "TimeUp",
            "ReachingCommandQuota",
        )
    ),
    "ServerQuitFromTimeUp",
    "ServerQuitWhenAnyAgentFinishes",
    "ObservationFromSubgoalPositionList",
    "FlatWorldGenerator",
    "DrawingDecorator",
    "MazeDecorator",
    "AnimationDecorator",
)


class Start(NamedTuple):
    point: Point
    yaw: float = 0.0
    pitch: float = 0.0


class TimeOfDay(NamedTuple):
    start: int = 0  # In ticks since dawn.
    passes: bool = True


@dataclass(eq=False)
class Setup:
    summary: str
    agent: str
    mortal: bool
    may_build: bool  # As in Rules.
    ms_per_tick: float  # Of the wall clock. In mission time a tick is always TICK_MS.
    generator: str
    time_of_day: TimeOfDay
    stage: Stage
    start: Start
    inventory: np.ndarray  # As in a State.
    items: list[Item]  # Where each has come to rest.
    signs: dict[Cell, list[str]]
    rules: MissionRules
    handlers: list[Handler] = field(default_factory=list)
    senses: list[Node] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # Of all that is ignored or made simpler.

    def packed(self) -> PackedRules:
        kinds = self.stage.kinds
        items = np.array([(*cell, kinds.number(what)) for what, cell in self.items], ITEM)
        about = self.stage.materials, items, self.ms_per_tick, self.mortal, self.may_build
        return packed(self.rules, *about, kinds.plain, kinds.version)

    def new_state(self, count: int, room: int = ROOM) -> MissionState:
        """Return `count` episodes at their start."""
        bodies = np.zeros(count, BODY)
        bodies["x"], bodies["y"], bodies["z"] = self.start.point
        bodies["yaw"], bodies["pitch"] = self.start[1:]
        bodies["health"], bodies["vy"] = FULL_HEALTH, 0 if self.stage.kinds.plain else RESTING
        return MissionState(
            bodies,
            np.zeros((count, room), CHANGE),
            np.zeros((count, room), CLAIM),
            np.zeros((count, len(self.items)), bool),
            np.zeros((count, len(self.rules.quotas)), np.int32),
            np.zeros((count, len(self.rules.touches)), np.int32),
            np.tile(self.inventory, (count, 1, 1)),
            np.zeros((count, len(self.rules.dimensions))),
        )

    def orders(self, commands: Sequence[Command]) -> np.ndarray:
        orders, rules = np.zeros(len(commands), ORDER), self.rules
        for order, (handler, verb, argument, op, values, flags) in zip(
            orders, commands, strict=True
        ):
            if op == Op.QUIT:
                values = (rules.codes.index(handler.node.word("quitDescription", "")),)
            order["op"], order["values"][: len(values)], order["column"] = op, values, -1
            counted = (quota.verbs is None or verb in quota.verbs for quota in rules.quotas)
            order["quotas"] = sum(counts << index for index, counts in enumerate(counted))
            for pattern, term in rules.chats if verb == "chat" else ():
                if pattern.fullmatch(argument):
                    order["reward"] += term.amount
                    order["column"] = rules.dimensions.index(term.dimension)
            for name, value in flags.items():
                order[name] = value
        return orders


def read_setup(
    root: Node,
    clock: int = 0,
    last: Setup | None = None,
    plain: bool = False,
    version: int = RULES_VERSION,
) -> Setup:
    """`clock` stands in for random seeds. As in Malmo, what the `last` mission drew may remain.

    With `plain`, blocks are as they were in format 1. `version` is the world's `rules_version`.
    """
    if root.name != "Mission":
        raise root.fault("a Malmo mission's outermost element is <Mission>.")
    root.allow("About", "ModSettings", "ServerSection", "AgentSection")
    server, agent = root.one("ServerSection"), root.one("AgentSection")
    server.allow("ServerInitialConditions", "ServerHandlers")
    agent.allow("Name", "AgentStart", "AgentHandlers")
    handlers = [*server.one("ServerHandlers"), *(agent.find("AgentHandlers") or ())]
    _refuse_the_unsupported(root, handlers)

    name = named.text if (named := agent.find("Name")) else "Agent"
    flat = server.one("ServerHandlers").one("FlatWorldGenerator")
    generator = flat.word("generatorString", "")
    keeps = last and last.generator == generator and not flat.flag("forceReset")
    reused = last.stage if last and keeps and len(last.stage.materials) < 1_000 else None
    kinds = reused.kinds if reused else Kinds(plain, version)
    layers, sketch, rules = read_layers(flat, kinds), Sketch(kinds), MissionRules()
    start, animations, others = _placement(agent, len(layers)), [], []
    for node in handlers:
        if node.name == "DrawingDecorator":
            sketch.draw(node)
        elif node.name == "MazeDecorator":
            maze = draw_maze(node, sketch, clock)
            start, rules.subgoals = start._replace(point=maze.start), maze.subgoals
            rules.place_quits += maze.exits
        elif node.name == "AnimationDecorator":
            animations.append(Animation(node, kinds, clock))
        elif node.name != flat.name and not rules.read(node, name):
            others.append(node)

    edits, items, inventory = sketch.edits, sketch.items(), _inventory(agent, kinds)
    if reused:
        edits = _without_repeats([*map(tuple, reused.edits.tolist()), *edits])
    for item in items:
        kinds.number(item.what)
    stage = Stage(kinds, layers, edits, animations)
    about, speed = root.find("About"), (root.find("ModSettings") or root).find("MsPerTick")
    mode = agent.word("mode", "Survival").lower()
    setup = Setup(
        summary=summary.text if about and (summary := about.find("Summary")) else "",
        agent=name,
        mortal=mode not in ("creative", "spectator"),
        may_build=version < 3 or mode not in ("adventure", "spectator"),
        ms_per_tick=max(1.0, speed.number(None)) if speed else TICK_MS,
        generator=generator,
        time_of_day=_time_of_day(server),
        stage=stage,
        start=start,
        inventory=inventory,
        items=_landed(stage.at(0), items),
        signs=sketch.signs,
        rules=rules,
    )
    for node in others:
        _add_handler(setup, node)
    setup.notes += remarks(root, stage, sketch.edits, start.point, setup.handlers)
    return setup


def _without_repeats(edits: list) -> list:
    """Drop each edit that a later one of the same cells hides, or the list would grow for ever."""
    latest = {edit[:6]: index for index, edit in enumerate(edits)}
    return [edits[index] for index in sorted(latest.values())]


def _refuse_the_unsupported(root: Node, handlers: list[Node]) -> None:
    for node in handlers:
        if node.name in _REFUSED:
            fix = "Use a FlatWorldGenerator." if node.name.endswith("Generator") else "Remove it."
            raise node.refusal(_REFUSED[node.name], fix)
    for extra in root.all("AgentSection")[1:]:
        raise extra.refusal("a second agent")


def _placement(agent: Node, surface: int) -> Start:
    begin = agent.find("AgentStart")
    if begin:
        begin.allow("Placement", "Inventory", "EnderBoxInventory")
    if not (begin and (place := begin.find("Placement"))):
        return Start((0.5, float(surface), 0.5))
    return Start(place.point(), *(place.number(key, 0, limit=1e6) for key in ("yaw", "pitch")))


def _time_of_day(server: Node) -> TimeOfDay:
    for time in server.descendants("Time"):
        start, passes = time.find("StartTime"), time.find("AllowPassageOfTime")
        return TimeOfDay(
            int(start.number(None)) if start and start.text else 0,
            passes.flag(None) if passes and passes.text else True,
        )
    return TimeOfDay()


def _inventory(agent: Node, kinds: Kinds) -> np.ndarray:
    slots = np.zeros((SLOTS, 2), np.int16)
    for entry in (agent.find("AgentStart") or agent).find("Inventory") or ():
        if count := min(entry.whole("quantity", 1, low=0), STACK):
            slots[entry.whole("slot", low=0, high=SLOTS - 1)] = kinds.number(item_of(entry)), count
    return slots


def _landed(terrain: Terrain, items: list[Item]) -> list[Item]:
    """Items fall, and are lost in lava or the void."""
    landed, shaped = [], terrain.ground.kinds["boxes"] > 0
    for what, (x, y, z) in items:
        column = terrain.voxels((x, 0, z), (x + 1, min(max(y, 0), HEIGHT), z + 1)).ravel()
        level = int(np.flatnonzero(shaped[column]).max(initial=-1)) + 1
        if level and terrain.at(x, level, z).key != "lava":
            landed.append(Item(what, (x, level, z)))
    return landed


def _add_handler(setup: Setup, node: Node) -> None:
    if node.name.endswith("Commands") and node.name.removesuffix("Commands") in VERBS:
        setup.handlers.append(Handler(node, setup.agent))
        setup.rules.quit_codes += [node.word("quitDescription", "")]
    elif node.name in SENSES:
        setup.senses.append(node)
    elif node.name in _UNSENSED:
        setup.notes.append(f"line {node.line}: {node.name} produces nothing here.")
    elif node.name in _NEVER_TRIGGERED:
        setup.notes.append(f"line {node.line}: {node.name} never fires here.")
    elif node.name in _ABOUT_HOLDINGS:
        if setup.items or setup.inventory.any():
            raise node.refusal("rules on what is held", "Use RewardForCollectingItem.")
        setup.notes.append(f"line {node.line}: {node.name} never fires here.")
    elif node.name != "ServerQuitWhenAnyAgentFinishes":
        known = [
            *_RULES,
            *SENSES,
            *(f"{name}Commands" for name in VERBS),
            *_UNSENSED,
            *_NEVER_TRIGGERED,
        ]
        raise InputError(f"line {node.line}: {unknown('handler', node.name, known)[:200]}")
