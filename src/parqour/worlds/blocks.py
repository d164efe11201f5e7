"""The blocks that courses are built from, and the columns that map characters stand for."""

from typing import Annotated, Literal

from pydantic import Field

from parqour.worlds.schema import ANY_CASE, Model, Reward, Share, Termination

MAX_BLOCKS = 62  # Touched kinds are the bits of one integer.


class Block(Model):
    """A kind of block: its rule and its look."""

    reward: Reward = 0.0
    ends: Termination | None = None
    solid: bool = True
    # "bump" ignores a runner who stands on it; "above" counts at any height over it.
    touch: Annotated[Literal["contact", "bump", "above"], ANY_CASE] = "contact"
    colour: Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")] = "#b8a9d9"
    opacity: Share = 1.0


DEFAULT_BLOCKS = {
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
}
