"""What each kind of block does to a body, and what it takes to break, in Minecraft 1.11."""

import re
from collections.abc import Mapping
from typing import TypeAlias, TypeVar

from parqour.worlds.mission.reading.materials import NAMES, Material, material

Box: TypeAlias = tuple[float, ...]  # The lowest x, y and z and then the highest, within a cell.
Value = TypeVar("Value")
CUBE: Box = (0, 0, 0, 1, 1, 1)
LEAF = 3 / 16  # The thickness of a door, a trapdoor or a ladder.
_TURNS = ("south", "west", "north", "east")  # Each is a right turn from the last.

# In sixteenths: how far in from each side, and how high.
_PILLARS = {
    "carpet": (0, 1),
    "waterlily": (1, 1.5),
    ".*_repeater|.*_comparator": (0, 2),
    "daylight_detector.*": (0, 6),
    "flower_pot": (5, 6),
    "cake": (1, 8),
    "skull": (4, 8),
    "bed": (0, 9),
    "enchanting_table": (0, 12),
    "end_portal_frame": (0, 13),
    "soul_sand": (0, 14),
    ".*chest": (1, 14),
    "farmland|grass_path": (0, 15),
    "cactus": (1, 15),
    "dragon_egg": (1, 16),
    "end_rod": (6, 16),
    "iron_bars|.*_pane": (7, 16),
    "(.*_)?fence": (6, 24),
    "cobblestone_wall": (4, 24),
}
# The same, as a line of sight meets them, where that is not what a body collides with.
_OUTLINES = {
    "soul_sand": (0, 16),
    "cactus": (1, 16),
    "(.*_)?fence": (6, 16),
    "cobblestone_wall": (4, 16),
    ".*torch": (6.4, 9.6),
    ".*_plate": (1, 1),
    "redstone_wire": (0, 1),
    ".*rail|snow_layer": (0, 2),
    "wheat|carrots|potatoes|beetroots": (0, 2),
    "nether_wart": (0, 5),
    ".*_stem": (6, 2),
    "tripwire": (0, 2.5),
    "sapling|tallgrass|deadbush": (1.6, 12.8),
    "(red|yellow)_flower": (4.8, 9.6),
    ".*_mushroom": (4.8, 6.4),
    "reeds": (2, 16),
    "standing_sign|standing_banner": (4, 16),
}
# Posts that put out an arm to their own family and to full blocks, and half its thickness.
_JOINING = {
    "nether_brick_fence": (1, 0.125),
    "(.*_)?fence": (2, 0.125),
    "iron_bars|.*_pane": (3, 0.0625),
    "cobblestone_wall": (4, 0.1875),
}
_SLIPPERINESS = {".*ice": 0.98, "slime": 0.8}
_UNSIMULATED = {
    "cactus|magma": "it does no harm here",
    "anvil|brewing_stand|cauldron|hopper|chorus_plant|cocoa|piston_.*": "simulated as a plain cube",
    ".*piston|lever|.*_button|redstone_wire|.*_repeater|.*_comparator|tripwire.*|tnt|dispenser"
    "|dropper|.*command_block": "redstone is not simulated, but for a pressure plate beside a door",
    "mob_spawner": "it spawns no mobs here",
    ".*portal|end_gateway": "it leads nowhere here",
}
# The hardness, the tool that is quicker, and whether the block drops nothing without that tool.
_HARDNESS = {
    "bedrock|barrier|.*command_block|end_portal.*": (1e9, "", False),
    "obsidian": (50.0, "pickaxe", True),
    "(iron|diamond|emerald|redstone|coal)_block|iron_.*": (5.0, "pickaxe", True),
    ".*_ore|gold_block|lapis_block|end_stone": (3.0, "pickaxe", True),
    "cobblestone.*|.*brick_block|nether_brick.*|stone_slab.*": (2.0, "pickaxe", True),
    ".*sandstone.*|quartz.*": (0.8, "pickaxe", True),
    ".*hardened_clay": (1.25, "pickaxe", True),
    "netherrack": (0.4, "pickaxe", True),
    "stone.*|prismarine|purpur.*|mossy_.*": (1.5, "pickaxe", True),
    "planks|log2?|.*fence.*|.*door|.*_stairs|wooden_slab|bookshelf|.*chest": (2.0, "axe", False),
    "dirt|.*sand|grass|gravel|clay|mycelium|farmland": (0.55, "shovel", False),
    "snow|leaves2?|carpet": (0.2, "", False),
    ".*glass.*|glowstone|sea_lantern": (0.3, "", False),
    ".*ice": (0.5, "pickaxe", False),
    "slime|tnt": (0.0, "", False),
}
TOOLS = ("", "pickaxe", "axe", "shovel")
_TOOL_SPEEDS = {"wooden": 2, "stone": 4, "iron": 6, "diamond": 8, "golden": 12}
_DROPS = {
    "stone": "cobblestone",
    "grass|mycelium|farmland|grass_path": "dirt",
    "coal_ore": "coal",
    "diamond_ore": "diamond",
    "emerald_ore": "emerald",
    "quartz_ore": "quartz",
    ".*glass.*|.*ice|leaves2?|tallgrass|fire|mob_spawner": "air",
}


def _look_up(table: Mapping[str, Value], what: Material, default: Value) -> Value:
    return next(
        (value for names, value in table.items() if re.fullmatch(names, what.type)), default
    )


def _side(way: str, thickness: float, low: float = 0, high: float = 1) -> Box:
    """Return a slice of the cell along its side that faces `way`."""
    x = {"west": (0, thickness), "east": (1 - thickness, 1)}.get(way, (0, 1))
    z = {"north": (0, thickness), "south": (1 - thickness, 1)}.get(way, (0, 1))
    return x[0], low, z[0], x[1], high, z[1]


def _turned(way: str, rights: int) -> str:
    return _TURNS[(_TURNS.index(way) + rights) % 4]


def _pillar(inset: float, height: float) -> Box:
    return inset / 16, 0, inset / 16, 1 - inset / 16, height / 16, 1 - inset / 16


def boxes_of(what: Material) -> list[Box]:
    """Return what a body collides with. A joining post's arms depend on its neighbours."""
    name, top = what.type, what.variant == "top"
    if not what.solid or name not in NAMES:
        return []
    if (pillar := _look_up(_PILLARS, what, (0, 0)))[1]:
        return [_pillar(*pillar)]
    half = (0, 0.5, 0, 1, 1, 1) if top else (0, 0, 0, 1, 0.5, 1)
    if re.fullmatch("(?!.*double).*_slab2?", name):
        return [half]
    if name.endswith("_stairs"):
        return [half, _side(what.face, 0.5, *((0, 0.5) if top else (0.5, 1)))]
    if name.endswith("trapdoor") and not what.open:
        return [(0, 1 - LEAF, 0, 1, 1, 1) if top else (0, 0, 0, 1, LEAF, 1)]
    if name == "ladder" or name.endswith("door"):
        swings = what.open and not name.endswith("trapdoor")  # On a hinge at its left.
        return [_side(_turned(what.face, 3 if swings else 2), LEAF)]
    if name.endswith("fence_gate"):
        across = what.face in ("north", "south")
        bar = (0, 0, 0.375, 1, 1.5, 0.625) if across else (0.375, 0, 0, 0.625, 1.5, 1)
        return [] if what.open else [bar]
    return [CUBE]


def outline_of(what: Material) -> list[Box]:
    """Return what stops a line of sight. It lies within the cell, and is a cube if not known."""
    if not what.tangible or what.type == "fire":
        return []
    if (pillar := _look_up(_OUTLINES, what, (0, 0)))[1]:
        return [_pillar(*pillar)]
    if what.type == "wall_sign":
        return [_side(_turned(what.face, 2), 1 / 8, 9 / 32, 25 / 32)]
    if what.type.endswith("fence_gate"):  # An open one can be aimed at too, to shut it.
        return [(*box[:4], 1, box[5]) for box in boxes_of(what._replace(open=False))]
    return boxes_of(what) or [CUBE]


def plain_boxes_of(what: Material) -> list[Box]:
    """In format 1 a block was a cube or nothing, and a fence was two high."""
    if not what.solid or what.type in ("ladder", "carpet", "waterlily"):
        return []
    tall = re.fullmatch("(.*_)?fence(_gate)?|cobblestone_wall", what.type)
    return [(0, 0, 0, 1, 2, 1) if tall else CUBE]


def joining(what: Material) -> tuple[int, float]:
    return _look_up(_JOINING, what, (0, 0.0))


def slipperiness(what: Material) -> float:
    return _look_up(_SLIPPERINESS, what, 0.6)


def swings(what: Material) -> bool:
    return what.type in NAMES and what.type.endswith(("door", "fence_gate"))


def unsimulated(what: Material) -> str:
    return _look_up(_UNSIMULATED, what, "")


def hardness(what: Material) -> tuple[float, str, bool]:
    return _look_up(_HARDNESS, what, (1.0 if what.solid else 0.0, "", False))


def as_tool(what: Material) -> tuple[str, int]:
    """Return which of TOOLS an item is, and how many times quicker than a hand."""
    metal, _, tool = what.type.partition("_")
    return (tool, _TOOL_SPEEDS[metal]) if tool in TOOLS and metal in _TOOL_SPEEDS else ("", 1)


def drop_of(what: Material) -> Material:
    name = _look_up(_DROPS, what, "") if what.variant in ("", "stone") else ""
    return material(name) if name else material(what.type, what.colour, what.variant)
