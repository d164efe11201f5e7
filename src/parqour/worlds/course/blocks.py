"""The blocks that courses are built from, and the columns that map characters stand for."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from parqour.errors import InputError
from parqour.worlds.schema import ANY_CASE, Model, Reward, Share, Termination, Word

MAX_BLOCKS = 62  # Touched kinds are the bits of one integer.

# (east, south)
COMPASS = {"north": (0, -1), "south": (0, 1), "west": (-1, 0), "east": (1, 0)}


class Block(Model):
    """A kind of block: its rule and its look."""

    reward: Reward = 0.0
    ends: Termination | None = None
    solid: bool = True
    # "bump" ignores a runner who stands on it; "above" counts at any height over it.
    touch: Annotated[Literal["contact", "bump", "above"], ANY_CASE] = "contact"
    colour: Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")] = "#b8a9d9"
    opacity: Share = 1.0
    # What it does to a runner who is on top of it. Each may also be false.
    belt: Annotated[Literal["north", "south", "west", "east", False], ANY_CASE] = False
    slippery: bool = False
    bounce: Annotated[int, Field(ge=0, le=100)] = 0  # How many cells it throws the runner.
    # The block that it turns into once it is touched, or once it is left if it is underfoot.
    becomes: Word | None = None

    @property
    def effect(self) -> str:
        """What it does to a runner on top of it, in words."""
        effects = {
            f"carries {self.belt}": self.belt,
            f"throws {self.bounce} cells": self.bounce,
            "slides on": self.slippery,
        }
        return ", ".join(words for words, has in effects.items() if has)

    @property
    def is_part(self) -> bool:
        return bool(self.effect)

    @property
    def is_plain(self) -> bool:
        """Whether it bears a runner, and does nothing else to one who stands on it."""
        counts = self.touch != "bump" and (self.reward or self.ends or self.becomes)
        return self.solid and not (counts or self.is_part)

    @model_validator(mode="after")
    def _can_be_stood_on(self) -> Self:
        if self.is_part and not self.solid:
            raise InputError("a belt, ice or a pad acts on whoever stands on it, so keep it solid.")
        return self


BASIC_BLOCKS = {
    "air": Block(solid=False, opacity=0),
    "glass": Block(reward=-1, colour="#d6f1ff", opacity=0.2),
    "runner": Block(reward=-1),  # What it costs to bump into another one.
    "floor": Block(colour="#e9e4d8"),
    "pole": Block(reward=-1, colour="#9d86ea"),
    "hurdle": Block(reward=-1, touch="bump", colour="#ff9f1c"),
    "water": Block(reward=-10, colour="#2f9bea", opacity=0.7),
    "lava": Block(reward=-100, ends="fail", colour="#ff5a14"),
    "finish": Block(reward=250, ends="goal", touch="above", colour="#d7263d"),
    "step": Block(reward=-1, touch="bump", colour="#5fd0b5"),
    "stone": Block(colour="#9aa5b8"),
    "bridge": Block(colour="#d9a05b"),
    "tile": Block(colour="#ffd93d"),
    "wall": Block(reward=-1, touch="bump", colour="#3fb68b"),
    "bar": Block(reward=-5, colour="#ff5fa2"),
}
PART_BLOCKS = {
    "belt-west": Block(belt="west", colour="#6c76a8"),
    "belt-east": Block(belt="east", colour="#6c76a8"),
    "belt-north": Block(belt="north", colour="#6c76a8"),
    "belt-south": Block(belt="south", colour="#6c76a8"),
    "sheet-ice": Block(slippery=True, colour="#b4ecf7"),
    "bounce-pad": Block(bounce=3, colour="#c43fe0"),
    "lift": Block(colour="#ff7a45"),
}
DEFAULT_BLOCKS = BASIC_BLOCKS | PART_BLOCKS

# A course has one of these only if it needs it, so that other courses keep their blocks' numbers.
UNKNOWN = "unknown"  # What a hidden cell is made of until it is tried.
EXTRA_BLOCKS = {
    UNKNOWN: Block(colour="#ffc21a"),
    "coin": Block(reward=8, solid=False, becomes="air", colour="#ffc800"),
    "crumbling": Block(becomes="lava", colour="#d8b98f"),
}
NEEDED_BY_SECTION = {
    "false-doors": [UNKNOWN],
    "false-tiles": [UNKNOWN],
    "coins": ["coin"],
    "crumbling-floor": ["coin", "crumbling"],
}

# From floor level up.
DEFAULT_COLUMNS = {
    ".": ("floor",),
    "S": ("floor",),
    "#": ("floor", "pole", "pole", "pole"),
    "h": ("floor", "hurdle"),
    "~": ("water",),
    "L": ("lava",),
    "_": (),
    "G": ("finish",),
    "<": ("belt-west",),
    ">": ("belt-east",),
    "^": ("belt-north",),
    "v": ("belt-south",),
    "i": ("sheet-ice",),
    "p": ("bounce-pad",),
}
