"""AnimationDecorators, and the terrain that they leave at each tick."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import count
from typing import TypeAlias

import numpy as np

from parqour.errors import blame
from parqour.missions.reading.document import FAR, Node
from parqour.missions.reading.drawing import Sketch
from parqour.missions.reading.expressions import read_formula
from parqour.missions.reading.java_random import JavaRandom, read_seed
from parqour.missions.simulating.terrain import Cell, Kinds, Terrain

# For each animation: which of its origins it is at, and how many it has been to.
Frame: TypeAlias = tuple[tuple[int, int], ...]
LONGEST_CYCLE = 2_000  # Ticks.


class Animation:
    def __init__(self, node: Node, kinds: Kinds, clock: int) -> None:
        node.allow("Linear", "Parametric", "DrawingDecorator")
        sketch = Sketch(kinds)
        sketch.draw(node.one("DrawingDecorator"))
        if sketch.items():
            raise node.refusal("items that are dropped by an animation", "Remove its DrawItem.")
        self.shape = np.array(sketch.edits, np.int64).reshape(-1, 7)
        # Malmo raises its counter twice on an idle tick.
        self.every = node.whole("ticksPerUpdate", 1, low=0) // 2 + 1
        linear = node.find("Linear")
        self._way = self._bounce(linear) if linear else _trace(node.one("Parametric"), clock)
        self._origins: dict[Cell, int] = {}
        self._updates: list[tuple[int, int]] = []
        self.frame(0)

    def frame(self, tick: int) -> tuple[int, int]:
        while len(self._updates) <= tick // self.every:
            x, y, z = (math.floor(min(max(value, -FAR), FAR)) for value in next(self._way))
            index = self._origins.setdefault((x, y, z), len(self._origins))
            self._updates.append((index, len(self._origins)))
        return self._updates[tick // self.every]

    def edits(self, index: int, visited: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the air that it has left behind, and its shape as it is now."""
        origins = np.array(list(self._origins)[:visited])
        placed = self.shape + np.pad(np.tile(origins, 2), ((0, 0), (0, 1)))[:, None]
        trail = np.delete(placed, index, axis=0).reshape(-1, 7)
        trail[:, 6] = 0
        return trail, placed[index]

    def _bounce(self, node: Node) -> Iterator[Sequence[float]]:
        bounds = node.one("CanvasBounds")
        least, most = np.array(bounds.one("min").point()), np.array(bounds.one("max").point())
        origin, velocity = (
            np.array(node.one(name).point()) for name in ("InitialPos", "InitialVelocity")
        )
        if not len(self.shape):
            raise node.fault("its DrawingDecorator is empty. Draw a block.")
        low, high, first = (
            self.shape[:, :3].min(0) - 0.5,
            self.shape[:, 3:6].max(0) + 0.5,
            self.shape[0, 1],
        )
        low[1], high[1] = (first if low[1] + 0.5 == first else low[1]), max(high[1], first + 1)
        while True:
            yield origin.tolist()
            at = np.floor(origin)
            velocity = np.where(
                (high + at + velocity > most + 1) | (low + at + velocity < least),
                -velocity,
                velocity,
            )
            origin = origin + velocity


def _trace(node: Node, clock: int) -> Iterator[Sequence[float]]:
    random, formulas = JavaRandom(read_seed(node, node.word("seed", ""), clock)), []
    for axis in map(node.one, "xyz"):
        with blame(f"line {axis.line}: {axis.name}"):
            formulas.append(read_formula(axis.text))
    for t in count():
        with np.errstate(all="ignore"):
            origin = [float(formula(np.float32(t), random.next_float)) for formula in formulas]
        if not all(map(math.isfinite, origin)):
            raise node.fault(f"an expression has no value at t = {t}. Fix it.")
        yield origin


class Stage:
    """A terrain with its animations."""

    def __init__(self, still: Terrain, animations: Sequence[Animation]) -> None:
        self.still, self.animations = still, animations
        self._terrain = lru_cache(64)(self._make_terrain)

    def frame(self, tick: int) -> Frame:
        return tuple(animation.frame(tick) for animation in self.animations)

    def at(self, tick: int) -> Terrain:
        return self._terrain(self.frame(tick)) if self.animations else self.still

    def _make_terrain(self, frame: Frame) -> Terrain:
        trails, shapes = zip(
            *(a.edits(*at) for a, at in zip(self.animations, frame, strict=True)), strict=True
        )
        return self.still.edited(np.concatenate([*trails, *shapes]))

    def cycle(self, ticks: int) -> tuple[int, int] | None:
        """Return the tick from which frames repeat over the next `ticks`, and their period."""
        numbers: dict[Frame, int] = {}
        frames = np.array(
            [numbers.setdefault(self.frame(t), len(numbers)) for t in range(ticks + 1)]
        )
        for period in range(1, min(LONGEST_CYCLE, ticks // 3) + 1):
            differ = np.flatnonzero(frames[period:] != frames[:-period])
            if (first := int(differ[-1]) + 1 if len(differ) else 0) <= ticks // 3:
                return first, period
        return None
