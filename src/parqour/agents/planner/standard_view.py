"""Making do with the standard observation, on a course where nothing moves.

It names no blocks and ends a few cells away, so both the blocks and what lies beyond are guessed.
"""

from collections.abc import Iterator

import numpy as np

from parqour.agents.planner.scene import Bytes, Scene, still_scene
from parqour.errors import InputError
from parqour.sim.layouts.factory import Factory
from parqour.sim.observe import (
    AFTER_NEXT,
    DROP,
    FULL,
    HAZARD,
    NEXT,
    PLANES,
    REWARD,
    RISE,
    describe_palette,
)
from parqour.sim.state import GLASS

_SHIFTS = np.array(
    [RISE, DROP, HAZARD, REWARD, NEXT, AFTER_NEXT]
)  # Of the planes that describe a column.


class StandardView:
    def __init__(self, factory: Factory, heading: np.ndarray) -> None:
        """`heading` is the way, south and east, in which the learner found its goals."""
        self.factory, self.view, self.heading = factory, factory.course.view, heading
        self.words = describe_palette(factory.rules)
        self.glass = len(palette := factory.rules.palette)
        self.palette = np.vstack([palette, np.full_like(palette[:1], GLASS)])
        self.floor = factory.stock.columns[factory.course.columns["."]]
        self.finish = int((self.words[1] >> REWARD & FULL).argmax())

    def check(self, shape: tuple[int, ...]) -> None:
        standard = len(shape) == 4 and shape[1] >= len(PLANES) and shape[2:] == self.view.window
        if not standard or self.factory.mover_levels:
            why = "does not show the movers' future" if standard else f"has shape {shape}"
            raise InputError(
                f"the planner takes a batch of views of the whole course, and this one {why}. "
                "Play it in run.make_env(); for one observation, pass [observation]."
            )

    def guesses(self, observation: Bytes) -> Iterator[tuple[Scene, tuple[int, ...]]]:
        """Yield a scene with the runner's state: first walled in by the view, and then not.

        If no goal is in view, one is imagined just beyond it, along the heading.
        """
        words = (observation[_SHIFTS // 8].astype(np.int64) << _SHIFTS[:, None, None]).sum(axis=0)
        matches = words[..., None] == self.words[1:, None, None]  # [feet, rows, columns, kinds]
        level = int(matches.any(axis=3).sum(axis=(1, 2)).argmax())
        seen = matches[level].argmax(axis=2)
        state = (0, level + 1, self.view.behind + 1, self.view.side + 1, 0)
        open_ground = np.where(np.pad(seen, 1, "edge") == self.glass, self.glass, self.floor)
        for kinds in (np.full_like(open_ground, self.glass), open_ground.copy()):
            kinds[1:-1, 1:-1] = seen
            if not (observation[REWARD // 8] == FULL).any():
                axis = int(abs(self.heading).argmax())
                edge = -1 if self.heading[axis] >= 0 else 0
                beyond = np.moveaxis(kinds, axis, 0)[edge]
                beyond[np.moveaxis(open_ground, axis, 0)[edge] == self.floor] = self.finish
            yield still_scene(self.palette[kinds].transpose(2, 0, 1)), state
