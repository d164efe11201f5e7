"""Frames of given policies at play. Nothing here knows which policy is best."""

from collections.abc import Iterator
from typing import TypeAlias

from parqour.arrays import Image

FPS, FRAMES_PER_STEP = 25, 5
HOLD = 5  # Steps that a video goes on for after the end.
Video: TypeAlias = Iterator[Image]
