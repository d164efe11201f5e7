"""From a mission's XML to all that the engine needs. What it cannot simulate is refused."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

from parqour.errors import InputError, unknown
from parqour.missions.reading.animation import Animation, Stage
from parqour.missions.reading.document import Node
from parqour.missions.reading.drawing import Item, Sketch, read_layers
from parqour.missions.reading.handlers import TICK_MS, MissionRules
from parqour.missions.reading.maze import draw_maze
from parqour.missions.simulating.body import Body, resting_level
from parqour.missions.simulating.commands import VERBS, Handler
from parqour.missions.simulating.terrain import Kinds, Terrain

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
    "RewardForDiscardingItem",
    "RewardForDamagingEntity",
    "ServerQuitWhenAnyAgentFinishes",
)
SENSES = (
    "VideoProducer",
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
        )
    ),
)
_UNSENSED = (
    *(f"{name}Producer" for name in ("Depth", "Luminance", "ColourMap")),
    *(
        f"ObservationFrom{name}"
        for name in (
            "HotBar",
            "FullInventory",
            "Chat",
            "Compass",
            "Human",
            "System",
            "SubgoalPositionList",
            "TurnScheduler",
        )
    ),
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
    "FlatWorldGenerator",
    "DrawingDecorator",
    "MazeDecorator",
    "AnimationDecorator",
)


@dataclass
class Setup:
    summary: str
    agent: str
    mortal: bool
    ms_per_tick: float  # Of the wall clock. In mission time a tick is always TICK_MS.
    generator: str
    stage: Stage
    start: Body
    items: list[Item]  # Where each has come to rest.
    rules: MissionRules
    handlers: list[Handler] = field(default_factory=list)
    senses: list[Node] = field(default_factory=list)
    chat_reward: Node | None = None
    notes: list[str] = field(default_factory=list)

    @cached_property
    def _items_by_column(self) -> dict[tuple[int, int], list[int]]:
        columns: dict[tuple[int, int], list[int]] = {}
        for index, (_, (x, _, z)) in enumerate(self.items):
            for near in product(range(x - 1, x + 2), range(z - 1, z + 2)):
                columns.setdefault(near, []).append(index)
        return columns

    def items_near(self, x: float, z: float) -> list[int]:
        return self._items_by_column.get((math.floor(x), math.floor(z)), [])


def read_setup(root: Node, clock: int = 0, last: Setup | None = None) -> Setup:
    """`clock` stands in for random seeds. As in Malmo, what the `last` mission drew may remain."""
    if root.name != "Mission":
        raise root.fault("a Malmo mission's outermost element is <Mission>.")
    root.allow("About", "ModSettings", "ServerSection", "AgentSection")
    server, agent = root.one("ServerSection"), root.one("AgentSection")
    server.allow("ServerInitialConditions", "ServerHandlers")
    agent.allow("Name", "AgentStart", "AgentHandlers")
    handlers = [*server.one("ServerHandlers"), *(agent.find("AgentHandlers") or ())]
    _refuse_the_unsupported(root, server, handlers)

    name = named.text if (named := agent.find("Name")) else "Agent"
    flat = server.one("ServerHandlers").one("FlatWorldGenerator")
    generator = flat.word("generatorString", "")
    reused = (
        last.stage.still
        if last and last.generator == generator and not flat.flag("forceReset")
        else None
    )
    kinds = reused.kinds if reused and len(reused.materials) < 128 else Kinds()
    layers, sketch, rules = read_layers(flat, kinds), Sketch(kinds), MissionRules()
    start, animations, others = _placement(agent, len(layers)), [], []
    for node in handlers:
        if node.name == "DrawingDecorator":
            sketch.draw(node)
        elif node.name == "MazeDecorator":
            (start.x, start.y, start.z), exits = draw_maze(node, sketch, clock)
            rules.place_quits += exits
        elif node.name == "AnimationDecorator":
            animations.append(Animation(node, kinds, clock))
        elif node.name != flat.name and not rules.read(node, name):
            others.append(node)

    edits = sketch.edits
    if reused and kinds is reused.kinds:
        edits = _without_repeats([*map(tuple, reused.edits.tolist()), *edits])
    stage = Stage(Terrain(kinds, layers, edits), animations)
    about, speed = root.find("About"), (root.find("ModSettings") or root).find("MsPerTick")
    setup = Setup(
        summary=summary.text if about and (summary := about.find("Summary")) else "",
        agent=name,
        mortal=agent.word("mode", "Survival").lower() not in ("creative", "spectator"),
        ms_per_tick=max(1.0, speed.number(None)) if speed else TICK_MS,
        generator=generator,
        stage=stage,
        start=start,
        items=_landed(stage.at(0), sketch.items()),
        rules=rules,
    )
    for node in others:
        _add_handler(setup, node, agent)
    if odd := sorted({one.type for one in kinds.materials if one.odd}):
        setup.notes.append(f"{', '.join(odd)}: simulated as a plain full block, or as none.")
    return setup


def _without_repeats(edits: list) -> list:
    """Drop each edit that a later one of the same cells hides, or the list would grow for ever."""
    latest = {edit[:6]: index for index, edit in enumerate(edits)}
    return [edits[index] for index in sorted(latest.values())]


def _refuse_the_unsupported(root: Node, server: Node, handlers: list[Node]) -> None:
    for node in handlers:
        if node.name in _REFUSED:
            fix = "Use a FlatWorldGenerator." if node.name.endswith("Generator") else "Remove it."
            raise node.refusal(_REFUSED[node.name], fix)
    for extra in root.all("AgentSection")[1:]:
        raise extra.refusal("a second agent")
    spawning = (server.find("ServerInitialConditions") or server).find("AllowSpawning")
    if spawning and spawning.flag(None):
        raise spawning.refusal("mobs", "Set it to false.")


def _placement(agent: Node, surface: int) -> Body:
    begin = agent.find("AgentStart")
    if begin:
        begin.allow("Placement", "Inventory", "EnderBoxInventory")
    if not (begin and (place := begin.find("Placement"))):
        return Body(0.5, float(surface), 0.5)
    return Body(
        *place.point(), place.number("yaw", 0, limit=1e6), place.number("pitch", 0, limit=1e6)
    )


def _landed(terrain: Terrain, items: list[Item]) -> list[Item]:
    """Items fall, and are lost in lava or the void."""
    landed = [Item(what, (x, resting_level(terrain, x, y, z), z)) for what, (x, y, z) in items]
    return [item for item in landed if item.cell[1] > 0 and terrain.at(*item.cell).key != "lava"]


def _add_handler(setup: Setup, node: Node, agent: Node) -> None:
    if node.name.endswith("Commands") and node.name.removesuffix("Commands") in VERBS:
        setup.handlers.append(Handler(node))
    elif node.name in SENSES:
        setup.senses.append(node)
    elif node.name in _UNSENSED:
        setup.notes.append(f"line {node.line}: {node.name} produces nothing here.")
    elif node.name == "RewardForSendingMatchingChatMessage":
        setup.chat_reward = node
    elif node.name in _ABOUT_HOLDINGS:
        if setup.items or (agent.find("AgentStart") or agent).find("Inventory"):
            raise node.refusal("an inventory", "Use RewardForCollectingItem.")
    elif node.name not in _NEVER_TRIGGERED:
        known = [
            *_RULES,
            *SENSES,
            *(f"{name}Commands" for name in VERBS),
            *_UNSENSED,
            *_NEVER_TRIGGERED,
        ]
        raise InputError(f"line {node.line}: {unknown('handler', node.name, known)[:200]}")
