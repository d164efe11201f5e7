"""Episodes in an MDP whose states leave out some one-time rewards, which the env remembers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from parqour._util.arrays import Floats, Info, Ints
from parqour._util.serialisation import Tree
from parqour.envs.actions import check_actions
from parqour.envs.base import NO_SLOTS, Slots
from parqour.envs.mdp import MdpSlots
from parqour.mdp.mdp import Mdp
from parqour.mdp.terminations import RUNNING


class UntrackedSlots(MdpSlots):
    def __init__(self, mdp: Mdp, count: int) -> None:
        super().__init__(mdp, count)
        assert mdp.untracked is not None
        self.untracked = mdp.untracked
        self.given = np.zeros((count, len(mdp.untracked.amounts)), bool)

    def start(self, slots: Ints, options: dict[str, object]) -> None:
        super().start(slots, options)
        self.given[slots] = False

    def step(self, actions: ArrayLike, idle: Ints = NO_SLOTS) -> tuple[Floats, Ints, Info]:
        chosen = check_actions(actions, self.count, self.mdp.actions)
        states, running = self.states.copy(), self.terminations == RUNNING
        running[idle] = False
        rewards, terminations, info = super().step(chosen, idle)
        for slot in np.flatnonzero(running):
            once = self.untracked.give(states[slot], chosen[slot], self.given[slot])
            rewards[slot] = self.untracked.rewards[states[slot], chosen[slot]] + once
        return rewards, terminations, info

    def step_alone(self, action: ArrayLike) -> tuple[Any, float, int, dict[str, Any]]:
        return Slots.step_alone(self, action)

    def snapshot(self) -> Tree:
        return super().snapshot() | {"given": self.given}
