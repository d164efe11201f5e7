"""The greedy policy of a Q-table."""

from functools import cached_property

import numpy as np

from parqour._util.arrays import Bools, Floats, Ints
from parqour.agents.policy import TrainedPolicy
from parqour.envs.spaces import Batchable
from parqour.errors import InputError
from parqour.mdp.mdp import masked_argmax
from parqour.worlds.kind import WorldKind
from parqour.worlds.schema import World


class QTablePolicy(TrainedPolicy):
    has_q_values = True

    def __init__(self, kind: WorldKind, q: Floats, layout: int | None = None) -> None:
        super().__init__(kind)
        self.q, self.layout = q, layout

    @cached_property
    def _available(self) -> Bools | None:
        return self.kind.encoding.available(self.layout)

    def act(self, batch: Batchable, mask: Bools | None) -> Ints:
        states = self.kind.encoding.as_states(batch, self.layout)
        if mask is None and self._available is not None:
            mask = self._available[states]
        return np.where(states < 0, 0, masked_argmax(self.q[states], mask))

    def q_values(self, batch: Batchable) -> Floats:
        states = self.kind.encoding.as_states(batch, self.layout)
        return np.where(states[:, None] < 0, np.nan, self.q[states])

    def q_table(self) -> Floats:
        return self.q

    def moved_to(self, world: World | None, layout: int | None = None) -> tuple[WorldKind, Floats]:
        """States can look alike, so the table itself goes, and only to the same states."""
        if world is None and layout is None:
            return self.kind, self.q
        there = self._like_kind(world or self.kind.world)
        if not self.kind.transfer.shares_states(
            self.layout, there, self.layout if layout is None else layout
        ):
            raise InputError(
                f"the policy does not fit {there.world.name}: a Q-table knows only the map and "
                "the actions that it was trained on. Train on this one, or use the DQN."
            )
        return there, self.q
