"""Text on a video's frames, and its pace."""

import math
import textwrap
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from parqour.errors import InputError
from parqour.render.video import Video

TITLE_WIDTH = 48  # Characters in a line.
SLOWEST, FASTEST = 0.1, 20
Line = str | tuple[str, str]  # Text, or a colour for its dot and then the text.


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(
        Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans-Bold.ttf"), size
    )


def captioned(
    frame: np.ndarray,
    left: Sequence[Line] = (),
    right: Sequence[Line] = (),
    foot: Sequence[Line] = (),
) -> np.ndarray:
    """Return the frame with a panel of lines at its top left, top right and foot."""
    (height, width), frame = frame.shape[:2], frame.copy()
    size = max(11, min(height // 27, width // 36))
    for lines, across, down in ((left, 0, 0), (right, 1, 0), (foot, 0.5, 1)):
        if lines:
            panel, gap = _panel(tuple(lines), size), size // 2
            x = max(0, gap + round(across * (width - panel.width - 2 * gap)))
            y = max(0, gap + down * (height - panel.height - 2 * gap))
            behind = Image.fromarray(frame[y : y + panel.height, x : x + panel.width])
            behind.paste(panel, mask=panel)
            frame[y : y + panel.height, x : x + panel.width] = behind
    return frame


@lru_cache(maxsize=16)
def _panel(lines: tuple[Line, ...], size: int) -> Image.Image:
    font, gap, pitch = _font(size), size // 2, round(size * 1.35)
    rows = [("", line) if isinstance(line, str) else line for line in lines]
    width = 2 * gap + round(max(font.getlength(text) + size * bool(dot) for dot, text in rows))
    height = 2 * gap + pitch * len(rows) - (pitch - size)
    pen = ImageDraw.Draw(panel := Image.new("RGBA", (width + 1, height + 1)))
    pen.rounded_rectangle((0, 0, width, height), gap, (35, 35, 58, 190))
    for row, (dot, text) in enumerate(rows):
        middle = gap + row * pitch + size / 2
        if dot:
            pen.circle((gap + 0.35 * size, middle), 0.35 * size, dot)
        pen.text((gap + size * bool(dot), middle), text, "white", font, anchor="lm")
    return panel


def paced(video: Video, speed: float = 1.0, title: str = "") -> Video:
    """Return a video at so many times its pace, with a title at its foot."""
    if not SLOWEST <= speed <= FASTEST:
        raise InputError(f"speed: should be from {SLOWEST:g} to {FASTEST:g}; it is {speed:g}.")
    foot = textwrap.wrap(title, TITLE_WIDTH, max_lines=3)
    return (
        shown
        for number, frame in enumerate(video)
        if (times := math.ceil((number + 1) / speed) - math.ceil(number / speed))
        for shown in [captioned(frame, foot=foot) if foot else frame] * times
    )
