"""Exploring starts for a course: training episodes that begin where the last one has been.

Otherwise nearly all experience is of a course's first rows. Only the learner's own visits count.
"""

import numpy as np

from parqour._util.arrays import Bools, Ints
from parqour.mdp.terminations import RUNNING
from parqour.worlds.course.rules.batch import Batch

AGAIN = 0.8  # The chance that an env goes back, and does not begin a new layout.
STEPS = 48  # After so many, an episode that began at such a state is truncated.


class ExploringStarts:
    """Each episode draws one of its states, with a chance in proportion to 1 / (its cell's visits).

    Visits are counted over all episodes and layouts, so what is seldom reached comes first. The
    draw is a race of exponential clocks, which needs no list of the states.
    """

    def __init__(self, batch: Batch, share: float) -> None:
        self.batch, count = batch, len(batch.seats)
        batch.keep_visits()
        self._returns = np.arange(count) < share * count
        self.exploring = np.zeros(count, bool)  # Whether the present episode began at such a state.
        self._steps, self._keys = np.zeros((2, count), np.int64)
        self._earliest = np.full(count, np.inf)
        stages = len(batch.rules.checkpoints.latest)
        self._counts = np.zeros((stages, *batch.visits.shape[1:]), np.float32)
        # How the cells had changed by each drawn state. Luck is left to go on.
        self._cells = {k: array.copy() for k, array in batch.changes.items() if k != "random"}

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        names = ("exploring", "_steps", "_keys", "_earliest", "_counts")
        return {name.lstrip("_"): getattr(self, name) for name in names} | self._cells

    def watch(self, random: np.random.Generator) -> Bools:
        """Note where a step has led. Return which episodes have now run for long enough."""
        seats = self.batch.seats
        going, cells = (
            seats["termination"] == RUNNING,
            (seats["checkpoints"], seats["z"], seats["x"]),
        )
        np.add.at(self._counts, cells, np.float32(1))
        clocks = random.exponential(self._counts[cells])
        drawn = going & (self.batch.visits_here() == 1) & (clocks < self._earliest)
        self._keys[drawn], self._earliest[drawn] = self.batch.keys[drawn], clocks[drawn]
        for name, kept in self._cells.items():
            kept[drawn] = self.batch.changes[name][drawn]
        self._steps += 1
        return going & self.exploring & (self._steps >= STEPS)

    def start(self, slots: Ints, random: np.random.Generator, afresh: bool) -> Ints:
        """Send some of `slots` back, unless all begin `afresh`. Return those that need a layout."""
        back = self._returns[slots] & np.isfinite(self._earliest[slots]) & (not afresh)
        back &= random.random(len(slots)) < AGAIN
        if back.any():
            self.batch.restart_at(slots[back], self._keys[slots[back]])
            for name, kept in self._cells.items():
                self.batch.changes[name][slots[back]] = kept[slots[back]]
        self.exploring[slots], self._steps[slots], self._earliest[slots] = back, 0, np.inf
        return slots[~back]
