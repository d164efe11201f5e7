"""The blocks and items of one mission, numbered, with their traits as compiled code reads them."""

from typing import NamedTuple

import numpy as np

from parqour.errors import InputError
from parqour.worlds.mission.reading import shapes
from parqour.worlds.mission.reading.materials import NAMES, Material, material
from parqour.worlds.schema import RULES_VERSION

MAX_KINDS = 4_000
AIR = 0
_FLAGS = (
    "block tangible full water lava fire climbable web soul_sand slime smothers plate iron open"
)
KIND = np.dtype(
    [(name, "f8") for name in ("slipperiness", "arm", "hardness", "speed")]
    + [("outline", "f8", (2, 6))]  # The boxes that stop a line of sight. It has `outlines` of them.
    + [
        (name, "i4")
        for name in ("boxes", "outlines", "family", "swung", "drop", "broken_by", "tool")
    ]
    + [(name, "?") for name in (*_FLAGS.split(), "needs_tool", "gate")],
    align=True,
)


class Traits(NamedTuple):
    kinds: np.ndarray  # KIND [kinds]
    boxes: np.ndarray  # float64 [kinds, 2, 6]


class Kinds:
    def __init__(self, plain: bool = False, version: int = RULES_VERSION) -> None:
        self.plain = plain  # Whether blocks are as they were in format 1.
        self.version = version  # The world's `rules_version`.
        self.materials = [material("air")]
        self._numbers = {self.materials[AIR]: AIR}

    def number(self, wanted: Material) -> int:
        """Whatever it can turn into gets a number too."""
        if wanted not in self._numbers:
            if len(self.materials) == MAX_KINDS:
                raise InputError(f"it uses over {MAX_KINDS:,} kinds of block, which is the limit.")
            self._numbers[wanted] = len(self.materials)
            self.materials.append(wanted)
            self._swung(wanted), self.number(shapes.drop_of(wanted))
        return self._numbers[wanted]

    def _swung(self, what: Material) -> int:
        swings = shapes.swings(what) and not self.plain
        return self.number(what._replace(open=not what.open)) if swings else AIR

    def traits(self) -> Traits:
        traits = Traits(np.zeros(len(self.materials), KIND), np.zeros((len(self.materials), 2, 6)))
        for what, kind, boxes in zip(self.materials, *traits, strict=True):
            shape = shapes.plain_boxes_of(what) if self.plain else shapes.boxes_of(what)
            boxes[: len(shape)] = np.reshape(shape, (-1, 6))
            full = bool(shape) if self.plain else shape == [shapes.CUBE]
            outline = (
                shapes.outline_of(what) if self.version >= 3 else [shapes.CUBE] * what.tangible
            )
            kind["outline"][: len(outline)] = np.reshape(outline, (-1, 6))
            hardness, broken_by, needs_tool = shapes.hardness(what)
            tool, speed = shapes.as_tool(what)
            keys = {
                **{name: what.key == name for name in ("water", "lava", "fire")},
                "block": what.type in NAMES,
                "tangible": what.tangible,
                "boxes": len(shape),
                "outlines": len(outline),
                "full": full,
                "smothers": full and "glass" not in what.type,
                "slipperiness": shapes.slipperiness(what),
                "swung": self._swung(what),
                "open": what.open,
                "iron": what.type.startswith("iron"),
                "gate": what.type.endswith("fence_gate"),
                "drop": self.number(shapes.drop_of(what)),
                "hardness": hardness,
                "broken_by": shapes.TOOLS.index(broken_by),
                "needs_tool": needs_tool,
                "tool": shapes.TOOLS.index(tool),
                "speed": speed,
            }
            if not self.plain:
                keys |= {name: what.type == name for name in ("web", "soul_sand", "slime")}
                keys["family"], keys["arm"] = shapes.joining(what)
                keys["climbable"] = what.type in ("ladder", "vine")
                keys["plate"] = what.type.endswith("pressure_plate")
            for name, value in keys.items():
                kind[name] = value
        return traits
