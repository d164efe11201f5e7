"""Text on a video's frames, and its pace."""

import math
import textwrap
from collections.abc import Sequence
from functools import cache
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
    image = Image.fromarray(frame)
    pen, size = ImageDraw.Draw(image, "RGBA"), max(11, min(image.height // 27, image.width // 36))
    font, gap, pitch = _font(size), size // 2, round(size * 1.35)
    for lines, across, down in ((left, 0, 0), (right, 1, 0), (foot, 0.5, 1)):
        rows = [("", line) if isinstance(line, str) else line for line in lines]
        if not rows:
            continue
        width = 2 * gap + max(font.getlength(text) + size * bool(dot) for dot, text in rows)
        height = 2 * gap + pitch * len(rows) - (pitch - size)
        x = gap + across * (image.width - width - 2 * gap)
        y = gap + down * (image.height - height - 2 * gap)
        pen.rounded_rectangle((x, y, x + width, y + height), gap, (35, 35, 58, 190))
        for row, (dot, text) in enumerate(rows):
            middle = y + gap + row * pitch + size / 2
            if dot:
                pen.circle((x + gap + 0.35 * size, middle), 0.35 * size, dot)
            pen.text((x + gap + size * bool(dot), middle), text, "white", font, anchor="lm")
    return np.asarray(image)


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
