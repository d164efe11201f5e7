"""Value iteration as a textbook does it (Bellman, 1957), to be watched sweep by sweep."""

from dataclasses import replace

import numpy as np

from parqour._util.arrays import Bools, Floats, Ints
from parqour._util.displayed import Displayed
from parqour.errors import InputError
from parqour.mdp.mdp import Mdp
from parqour.worlds.registry import kind_of
from parqour.worlds.schema import World

MAX_BACKUPS = 10**10  # Sweeps x outcomes.
TIED = 1e-9


def bellman_backup(mdp: Mdp, v: Floats) -> Floats:
    """Return Q(s, a) = E[r + gamma V(s')], where V(s') counts as 0 after termination.

    `v` is [states]. The result is [states, actions], and NaN where a state lacks the action.
    """
    later = np.where(mdp.goes_on, v[mdp.outcomes.next_state], 0)
    return np.where(mdp.available, mdp.rewards + mdp.gamma * mdp.expect(later), np.nan)


def best_actions(q: Floats) -> Bools:
    """Return [states, actions]: the actions that tie for the largest Q. NaN is never among them."""
    return np.isclose(q, np.fmax.reduce(q, axis=1, keepdims=True), rtol=TIED, atol=0)


class Swept(Displayed):
    """The values after some sweeps of V_k(s) = max_a Q_k(s, a), Q_k = E[r + gamma V_{k-1}(s')].

    V_0 is 0, and a sweep reads only the values of the one before. So V_k is the best return that
    can be expected in k steps.
    """

    def __init__(
        self, world: World, sweeps: int, layout: int | None = None, gamma: float | None = None
    ) -> None:
        if not np.issubdtype(type(sweeps), np.integer) or sweeps < 0:
            raise InputError(f"sweeps: should be a whole number, 0 or more; it is {sweeps!r:.60}.")
        self.world, mdp = world, kind_of(world).mdp(layout)
        self.mdp = mdp = mdp if gamma is None else replace(mdp, gamma=gamma)
        if sweeps > (most := MAX_BACKUPS // len(mdp.outcomes.reward)):
            raise InputError(
                f"sweeps: the limit for this world is {most:,}. Leave it out to get the optimum."
            )
        self.gamma, self.sweeps, self.change = mdp.gamma, 0, np.inf
        self.q, self.v = np.where(mdp.available, 0.0, np.nan), np.zeros(mdp.states)
        while self.sweeps < sweeps and self.change:
            self.sweep()
        self.sweeps = int(sweeps)  # Once nothing changes, nothing will.

    def __repr__(self) -> str:
        return f"Swept({self.world.name!r}, sweeps={self.sweeps}, change={self.change:g})"

    def sweep(self) -> None:
        """Make one more. `change` is then the most that any value moved."""
        self.q, before = bellman_backup(self.mdp, self.v), self.v
        self.v = np.nan_to_num(np.fmax.reduce(self.q, axis=1))
        self.sweeps, self.change = self.sweeps + 1, float(abs(self.v - before).max())

    @property
    def policy(self) -> Ints:
        """int [states]: the first action with the largest `q`."""
        return best_actions(self.q).argmax(axis=1)
