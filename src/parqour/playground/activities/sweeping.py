"""Value iteration, sweep by sweep."""

from time import monotonic

import numpy as np

from parqour.playground.activities.activity import Activity
from parqour.playground.messages import command
from parqour.solver.sweeps import Swept, bellman_backup, best_actions
from parqour.worlds.schema import Share

SETTLED = 1e-6
FIRST_PACE, QUICKENING = 3.0, 0.15  # Sweeps a second, and so many more for each that is done.
MOST_SECONDS = 0.03  # Of sweeping, in a frame.


class Sweeping(Activity):
    swept: Swept | None = None
    running = False
    _due = 0.0

    def enter(self) -> None:
        world = self.studio.kind.world
        if self.swept is None or self.swept.world != world:
            self.swept, self.running = Swept(world, 0), False
        self._tell()

    @command
    def sweep(self) -> None:
        assert self.swept is not None
        self.swept.sweep()
        self.running = False
        self._tell()

    @command
    def back(self) -> None:
        assert self.swept is not None
        self._restart(max(0, self.swept.sweeps - 1), self.swept.gamma)

    @command
    def reset(self) -> None:
        assert self.swept is not None
        self._restart(0, self.swept.gamma)

    @command
    def tune(self, gamma: Share) -> None:
        assert self.swept is not None
        self._restart(self.swept.sweeps, gamma)

    @command
    def run(self, on: bool) -> None:
        self.running, self._due = on, monotonic()
        self._tell()

    def _restart(self, sweeps: int, gamma: float) -> None:
        self.swept, self.running = Swept(self.studio.kind.world, sweeps, gamma=gamma), False
        self._tell()

    @property
    def is_moving(self) -> bool:
        return self.running

    def tick(self) -> None:
        swept = self.swept
        assert swept is not None
        began = monotonic()
        while self.running and self._due <= began and monotonic() < began + MOST_SECONDS:
            swept.sweep()
            self._due = max(self._due, began - 0.1) + 1 / (FIRST_PACE + QUICKENING * swept.sweeps)
            self.running = swept.change > SETTLED
        self._tell()

    def _tell(self) -> None:
        swept = self.swept
        assert swept is not None
        best = best_actions(bellman_backup(swept.mdp, swept.v))[:, self.as_grid()[1]]
        self.publish(
            "sweep",
            sweeps=swept.sweeps,
            gamma=swept.gamma,
            change=swept.change,
            settled=swept.change <= SETTLED,
            running=self.running,
            v=np.where(swept.mdp.choices > 0, swept.v, np.nan),
            arrows=best & ~best.all(axis=1, keepdims=True),
        )
