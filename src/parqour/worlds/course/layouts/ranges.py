"""A section's numbers that are drawn for each layout, as in `density = [0.1, 0.4]`."""

from collections.abc import Callable, Mapping
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np

from parqour._util.arrays import Ints
from parqour._util.rng import Rng
from parqour.errors import InputError
from parqour.worlds.course.layouts.canvas import Canvas
from parqour.worlds.course.rules.state import PIECE

FRACTIONS = 33  # The values that a range of fractions takes, evenly spaced from end to end.
MAX_COMBINATIONS = 1_000
NOWHERE = -(10**6)
# Some layouts, as places in the arrays that are being painted, and their settings -> their canvas.
Paint = Callable[[Any, Mapping[str, Any]], Canvas]


class Range(NamedTuple):
    """Both ends count."""

    low: Any
    high: Any

    @property
    def values(self) -> list[Any]:
        if isinstance(self.low, int):
            return list(range(self.low, self.high + 1))
        return np.linspace(self.low, self.high, FRACTIONS).tolist()


class RangedSection:
    """Paints the layouts that drew the same numbers together, and joins their canvases."""

    def __init__(self, settings: Mapping[str, Any], paint: Paint) -> None:
        """`paint` is tried on one layout with every whole number, so that the stock is complete."""
        self.settings = settings
        self.ranges = {key: one.values for key, one in settings.items() if isinstance(one, Range)}
        tried = [one if isinstance(one[0], int) else one[:: len(one) - 1] for one in self.values]
        if prod(map(len, tried)) > MAX_COMBINATIONS:
            raise InputError(
                f"its ranges have over {MAX_COMBINATIONS:,} combinations. Narrow them."
            )
        self.samples = [paint(slice(1), self._with(numbers)) for numbers in product(*tried)]
        if len({sample.ground.shape for sample in self.samples}) > 1:
            raise InputError("length: every layout of a course is as long. Give one number.")
        self.pieces = max(sum(group.shape[1] for group in one.pieces) for one in self.samples)

    @property
    def values(self) -> list[list[Any]]:
        return list(self.ranges.values())

    def _with(self, numbers: Any) -> dict[str, Any]:
        return {**self.settings, **dict(zip(self.ranges, numbers, strict=True))}

    def painted(self, rng: Rng, paint: Paint) -> Canvas:
        places: Ints = np.stack([rng.below(len(values)) for values in self.values], axis=1)
        first = self.samples[0]
        whole = Canvas(first.stock, len(places), first.width, first.section)
        whole.floor(first.ground.shape[1])
        whole.longest_route = max(sample.longest_route for sample in self.samples)
        whole.homes = [home for sample in self.samples for home in sample.homes]
        whole.pieces = [pieces := np.zeros((len(places), self.pieces), PIECE)]
        pieces["x"] = NOWHERE  # A layout with fewer has spare ones, of no height.
        for drawn in np.unique(places, axis=0):
            which = np.flatnonzero((places == drawn).all(axis=1))
            part = paint(which, self._with(map(list.__getitem__, self.values, drawn)))
            own = np.concatenate(part.pieces, axis=1)
            whole.ground[which], pieces[which, : own.shape[1]] = part.ground, own
        return whole
