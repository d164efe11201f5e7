"""The pace of every video."""

from collections.abc import Iterator
from typing import TypeAlias

from parqour._util.arrays import Image

FPS, FRAMES_PER_STEP = 25, 5
HOLD = 5  # Steps that a video goes on for after the end.
Video: TypeAlias = Iterator[Image]
