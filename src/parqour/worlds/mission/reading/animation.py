"""AnimationDecorators, and the terrain that they leave at each tick."""

import math
from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from parqour.errors import blame
from parqour.worlds.mission.reading.document import FAR, Node
from parqour.worlds.mission.reading.drawing import Sketch
from parqour.worlds.mission.reading.expressions import read_formula
from parqour.worlds.mission.reading.java_random import JavaRandom, read_seed
from parqour.worlds.mission.rules.palette import Kinds
from parqour.worlds.mission.rules.terrain import (
    CHANGE,
    Box,
    Cell,
    Ground,
    Moving,
    Terrain,
    new_ground,
)

LONGEST_CYCLE = 2_000  # Ticks.
FIRST_TICKS = 256  # That are worked out before any are asked for.
NO_CHANGES = np.zeros(0, CHANGE)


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
        self._updates: list[Cell] = []
        self.origins(1)

    def origins(self, ticks: int) -> np.ndarray:
        """Return int64 [ticks, 3]: where it is at each tick."""
        while len(self._updates) * self.every < ticks:
            x, y, z = (math.floor(min(max(value, -FAR), FAR)) for value in next(self._way))
            self._updates.append((x, y, z))
        return np.array(self._updates)[np.arange(ticks) // self.every]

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
    """A world's layers, edits and animations."""

    def __init__(
        self,
        kinds: Kinds,
        layers: Sequence[int],
        edits: Sequence[Box],
        animations: Sequence[Animation],
    ) -> None:
        self.kinds, self.layers, self.animations = kinds, layers, animations
        self.materials, self.traits = list(kinds.materials), kinds.traits()
        self.edits = np.array(edits, np.int64).reshape(-1, 7)
        self._shared = self.ground(FIRST_TICKS)

    def _origins(self, ticks: int) -> np.ndarray:
        return np.array([one.origins(ticks) for one in self.animations], np.int64).reshape(
            -1, ticks, 3
        )

    def ground(self, ticks: int, period: int = 0) -> Ground:
        """Return a new view that holds for so many ticks, and then repeats with any `period`."""
        shapes = [np.insert(one.shape, 7, n, axis=1) for n, one in enumerate(self.animations)]
        origins = self._origins(ticks if shapes else 1)
        moving = Moving(np.concatenate([np.zeros((0, 8), np.int64), *shapes]), origins, period)
        return new_ground(self.traits, self.layers, self.edits, moving)

    def ground_until(self, tick: int) -> Ground:
        """Return the view that scripts and pictures share."""
        if self.animations and tick >= self._shared.moving.origins.shape[1]:
            self._shared = self.ground(2 * tick)
        return self._shared

    def at(self, tick: int, changes: np.ndarray = NO_CHANGES) -> Terrain:
        ground = self.ground_until(tick)
        updates = tuple(tick // one.every for one in self.animations)
        key = self, updates, tuple(change[:4] for change in changes.tolist())
        return Terrain(key, self.materials, ground, changes, tick)

    def swept(self, ticks: int) -> np.ndarray:
        """Return the edits, and a box round all that each animation covers in so many ticks."""
        boxes = [
            np.hstack([one.shape[:, :3] + at.min(axis=0), one.shape[:, 3:6] + at.max(axis=0)])
            for one, at in zip(self.animations, self._origins(ticks + 1), strict=True)
        ]
        return np.concatenate([self.edits[:, :6], *boxes])

    def cycle(self, ticks: int) -> tuple[int, int] | None:
        """Return the tick from which all repeats over the next `ticks`, and the period.

        It has not begun while any animation is still reaching places that are new to it.
        """
        columns = []
        for origins in self._origins(ticks + 1):
            _, firsts, which = np.unique(origins, axis=0, return_index=True, return_inverse=True)
            columns += [which.ravel(), np.maximum.accumulate(firsts[which.ravel()])]
        frames = np.unique(np.transpose(columns), axis=0, return_inverse=True)[1].ravel()
        for period in range(1, min(LONGEST_CYCLE, ticks // 3) + 1):
            differ = np.flatnonzero(frames[period:] != frames[:-period])
            if (first := int(differ[-1]) + 1 if len(differ) else 0) <= ticks // 3:
                return first, period
        return None
