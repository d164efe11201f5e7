"""The greedy policy of a Q-network."""

from copy import deepcopy
from functools import cached_property

import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import NDArray
from torch import nn

from parqour.agents.dqn.network import build_network, q_values, set_weights
from parqour.agents.dqn.settings import DqnSettings
from parqour.agents.policy import TrainedPolicy
from parqour.arrays import Bools, Floats, Ints, Weights
from parqour.errors import InputError
from parqour.kinds.base import WorldKind
from parqour.mdps.mdp import masked_argmax
from parqour.worlds.reading import World
from parqour.worlds.spaces import Batchable

AT_ONCE = 512  # Observations that a network is given together.
CELLS_AT_ONCE = 10**6  # Of the pictures that it draws of a grid.


class NetworkPolicy(TrainedPolicy):
    has_q_values = True

    def __init__(
        self, kind: WorldKind[World], settings: DqnSettings, weights: Weights, own: nn.Module | None
    ) -> None:
        super().__init__(kind)
        self.settings, self.weights, self._own = settings, weights, own

    def act(self, batch: Batchable, mask: Bools | None) -> Ints:
        return masked_argmax(self.q_values(self.kind.as_arrays(batch)), mask)

    def q_values(self, observations: NDArray[np.number]) -> Floats:
        parts = np.array_split(observations, -(-len(observations) // self._at_once))
        return np.concatenate([*map(self._q_of_part, parts)])

    def _q_of_part(self, observations: NDArray[np.number]) -> Floats:
        q = q_values(self._network, observations)
        if not self.settings.mirror:
            return q
        # The rules are the same from the other side, and the network's errors are not.
        image = q_values(self._network, observations[..., ::-1].copy())
        return (q + image[:, self.kind.as_course("mirror").mirrored_actions]) / 2

    def q_table(self) -> Floats:
        if not isinstance(space := self.kind.learner_spaces[0], Discrete):
            raise InputError("a network on these observations has no Q-table. Use its policy.")
        states = space.start + np.arange(space.n)
        return self.q_values(states).astype(float) / self.settings.reward_scale

    def _on(self, kind: WorldKind[World]) -> "NetworkPolicy":
        if kind.has_layouts:  # It brings its own view, and its network stays as it was built.
            if kind.learner_spaces[0] != self.kind.learner_spaces[0]:
                raise InputError(
                    f"the policy does not fit {kind.world.name}: its view has another size there."
                )
            return self
        return NetworkPolicy(kind, self.settings, self.weights, self._own)

    @cached_property
    def _at_once(self) -> int:
        planes = self.kind.map_planes()
        return AT_ONCE if planes is None else min(AT_ONCE, 1 + CELLS_AT_ONCE // planes[..., 0].size)

    @cached_property
    def _network(self) -> nn.Module:
        # An earlier policy must not overwrite the user's own module.
        own = None if self._own is None else deepcopy(self._own).cpu()
        network = build_network(self.kind, self.settings, own)
        set_weights(network, self.weights)
        return network
