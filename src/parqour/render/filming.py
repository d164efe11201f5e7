"""Drawing a video's frames on all the cores."""

import threading
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from parqour._util.arrays import Image
from parqour._util.threads import in_threads
from parqour.render.captions import Line, captioned
from parqour.render.renderer import Renderer, View
from parqour.render.video import Video


class Panel(NamedTuple):
    view: View
    left: Sequence[Line] = ()
    right: Sequence[Line] = ()


def filmed(frames: Iterable[Sequence[Panel]], size: tuple[int, int]) -> Video:
    """Each frame is some panels of this size, side by side."""
    own = threading.local()

    def draw(panels: Sequence[Panel]) -> tuple[Sequence[Panel], list[Image]]:
        if not hasattr(own, "renderer"):
            own.renderer = Renderer(*size)
        return panels, [own.renderer.draw(*panel.view) for panel in panels]

    for panels, pictures in in_threads(draw, frames):
        each = zip(pictures, panels, strict=True)
        yield np.hstack([captioned(picture, *panel[1:]) for picture, panel in each])
