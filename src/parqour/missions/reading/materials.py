"""Minecraft 1.11's blocks: their names, whether they stop a body, and how they are drawn."""

import re
import zlib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from parqour.errors import unknown
from parqour.missions.reading.document import Node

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
_PASSABLE = re.compile(
    "air|.*water|.*lava|fire|sapling|.*rail|web|tallgrass|deadbush|.*_flower|.*_mushroom|.*torch"
    "|redstone_wire|wheat|.*_sign|ladder|lever|.*_plate|.*_button|snow_layer|reeds|.*portal|.*_stem"
    "|vine|nether_wart|tripwire.*|carrots|potatoes|carpet|double_plant|.*_banner|beetroots"
    "|structure_void|waterlily"
)
_TALL = re.compile("(.*_)?fence(_gate)?|cobblestone_wall")  # One and a half blocks high.
_ODD = re.compile(
    "(?!.*double).*_slab2?|.*_stairs|.*door|ladder|vine|web|cactus|magma|slime|soul_sand|bed|.*piston"
)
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

    @property
    def key(self) -> str:
        """The name that rewards and quits compare, which is one for still and flowing."""
        return self.type.removeprefix("flowing_")

    @property
    def solid(self) -> bool:
        return not _PASSABLE.fullmatch(self.type)

    @property
    def tall(self) -> bool:
        return bool(_TALL.fullmatch(self.type))

    @property
    def odd(self) -> bool:
        """Whether Minecraft gives it a shape or an effect that is not simulated."""
        return bool(_ODD.fullmatch(self.type))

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
            1.0 if self.solid or self.key == "lava" else 0.7 if self.key == "water" else 0.4,
        )


@cache
def material(name: str, colour: str = "", variant: str = "") -> Material:
    """A colour is dropped if the block takes none, and is white if it needs one."""
    return Material(
        name, (colour.upper() or "WHITE") if _DYED.fullmatch(name) else "", variant.lower()
    )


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
    return material(name, colour, node.word("variant", ""))
