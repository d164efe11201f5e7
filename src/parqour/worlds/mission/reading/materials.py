"""Minecraft 1.11's blocks: their names, whether they stop a body, and how they are drawn."""

import re
import zlib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from parqour.errors import unknown
from parqour.worlds.mission.reading.document import Node

_LINES = Path(__file__).with_name("block_names.txt").read_text(encoding="utf-8").splitlines()
BY_ID = {int(number): name for number, name in map(str.split, _LINES)}
NAMES = frozenset(BY_ID.values())
DYES = {
    "WHITE": "#e9ecec", "ORANGE": "#f07613", "MAGENTA": "#bd44b3", "LIGHT_BLUE": "#3aafd9",
    "YELLOW": "#f8c627", "LIME": "#70b919", "PINK": "#ed8dac", "GRAY": "#4e5457",
    "SILVER": "#8e8e86", "CYAN": "#158991", "PURPLE": "#792aac", "BLUE": "#35399d",
    "BROWN": "#724728", "GREEN": "#546d1b", "RED": "#a12722", "BLACK": "#1d1d21",
}  # fmt: skip
_DYED = re.compile("wool|carpet|stained_.*")
_INTANGIBLE = re.compile("air|.*water|.*lava")
_FACED = re.compile(".*_stairs|.*door|ladder|.*fence_gate|.*_sign")
_SLIGHT = re.compile(
    "fire|sapling|.*rail|web|tallgrass|deadbush|.*_flower|.*_mushroom|.*torch|redstone_wire|wheat"
    "|.*_sign|lever|.*_plate|.*_button|snow_layer|reeds|.*portal|.*_stem|vine|nether_wart"
    "|tripwire.*|carrots|potatoes|double_plant|.*_banner|beetroots|structure_void"
)
FACES = ("down", "up", "north", "south", "west", "east", "up_x", "down_x", "up_z", "down_z")
# The first pattern that fits gives the colour.
_LOOKS = {
    "water": "#2f9bea",
    "lava|fire|magma": "#ff5a14",
    "glass|ice": "#d6f1ff",
    "redstone": "#d7263d",
    "lapis": "#2450c8",
    "gold|glowstone|sponge|hay": "#f7d23e",
    "diamond|beacon|prismarine|lantern": "#62e0d8",
    "emerald|slime": "#2fd070",
    "obsidian|coal|bedrock": "#332a4a",
    "sand|end_stone": "#e3d7a3",
    "grass|leaves|melon|cactus": "#6fb347",
    "dirt|farmland|log": "#8a6240",
    "purpur": "#9d86ea",
    "planks|wood|fence|oak|chest": "#c29a5b",
    "brick|nether": "#a05544",
    "snow|quartz|iron": "#eeeeea",
    "cobble|gravel": "#85858b",
    "stone|clay|ore": "#9c9ca3",
}


class Material(NamedTuple):
    type: str
    colour: str = ""
    variant: str = ""
    face: str = ""
    open: bool = False  # Of a door, a trapdoor or a gate.

    @property
    def key(self) -> str:
        """The name that rewards and quits compare, which is one for still and flowing."""
        return self.type.removeprefix("flowing_")

    @property
    def tangible(self) -> bool:
        """Whether a line of sight stops at it."""
        return not _INTANGIBLE.fullmatch(self.type)

    @property
    def solid(self) -> bool:
        return self.tangible and not _SLIGHT.fullmatch(self.type)

    @property
    def code(self) -> str:
        """A colour that stands for its type."""
        return f"#{zlib.crc32(self.key.encode()) & 0xFFFFFF:06x}"

    @property
    def look(self) -> tuple[str, float]:
        """Its colour and its opacity."""
        named = next((look for word, look in _LOOKS.items() if re.search(word, self.type)), None)
        colour = (
            DYES.get(self.colour)
            or named
            or f"#{zlib.crc32(self.type.encode()) & 0xFFFFFF | 0x505050:06x}"
        )
        if self.type in ("air", "barrier"):
            return colour, 0.0
        if "glass" in self.type:
            return colour, 0.5 if self.colour else 0.2
        return (
            colour,
            1.0
            if self.solid or "_plate" in self.type or self.key == "lava"
            else 0.7
            if self.key == "water"
            else 0.4,
        )


@cache
def material(name: str, colour: str = "", variant: str = "", face: str = "") -> Material:
    """A colour is dropped if the block takes none, and is white if it needs one."""
    colour = (colour.upper() or "WHITE") if _DYED.fullmatch(name) else ""
    face = (face if face in FACES[2:6] else "north") if _FACED.fullmatch(name) else ""
    return Material(name, colour, variant.lower(), face)


def block_name(node: Node, text: str) -> str:
    name = text.lower().removeprefix("minecraft:")
    if name not in NAMES:
        raise node.fault(unknown("block", text, sorted(NAMES))[:200])
    return name


def dye(node: Node, text: str) -> str:
    if text and text.upper() not in DYES:
        raise node.fault(unknown("colour", text, DYES))
    return text.upper()


def material_of(node: Node, key: str = "type") -> Material:
    name, colour = block_name(node, node.word(key)), dye(node, node.word("colour", ""))
    face = node.choice("face", FACES) if node.word("face", "") else ""
    return material(name, colour, node.word("variant", ""), face)


def item_of(node: Node) -> Material:
    """An item's name is not checked. One that is a block's can be placed."""
    name, colour = node.word("type").lower(), dye(node, node.word("colour", ""))
    make = material if name in NAMES else Material
    return make(name, colour, node.word("variant", "").lower())
