"""The greedy policy of a Q-network."""

from copy import deepcopy
from functools import cached_property

import numpy as np
import torch
from gymnasium.spaces import Discrete
from numpy.typing import NDArray
from torch import Tensor, nn

from parqour._util.arrays import Bools, Floats, Ints, Weights
from parqour.agents.dqn.course_encoder import CourseEncoder
from parqour.agents.dqn.courses import carried_over, with_all_actions
from parqour.agents.dqn.loop_breaker import loop_breaker_for
from parqour.agents.dqn.network import AT_ONCE, build_network, q_values, set_weights, weights_of
from parqour.agents.dqn.settings import DqnSettings
from parqour.agents.policy import TrainedPolicy
from parqour.envs.policy import Policy
from parqour.envs.spaces import Batchable
from parqour.errors import InputError
from parqour.mdp.mdp import masked_argmax
from parqour.worlds.course.schema import Course, as_course
from parqour.worlds.kind import WorldKind
from parqour.worlds.schema import World

CELLS_AT_ONCE = 10**6  # Of the pictures that it draws of a grid.


def check_has_visits(given: tuple[int, ...], needed: tuple[int, ...]) -> None:
    """Refuse an observation whose shape shows that it lacks the visits, which come last."""
    if given and given[1:] == needed[1:] and given[0] < needed[0]:
        raise InputError(
            "this network also sees the cells that it has visited. Play it in run.make_env(), or "
            'make the env with view={"visits": True}.'
        )


class TrainedNetwork(nn.Module):
    """Observations, with their values as the env gives them -> Q in its rewards' units."""

    takes_bytes = True  # Floats from 0 to 255 will do, and not those from 0 to 1.

    def __init__(
        self, network: nn.Module, kind: WorldKind, settings: DqnSettings, actions: int
    ) -> None:
        """It gives the first so many `actions`, as the rest are those of other courses."""
        super().__init__()
        self.network, self.reward_scale, self.actions = network, settings.reward_scale, actions
        self.bytes = kind.encoding.learner_spaces[0].dtype == np.uint8
        self.needs_visits = bool(settings.visits)
        self.shape = kind.encoding.learner_spaces[0].shape or ()
        self.loop_breaker = loop_breaker_for(kind, settings)

    def forward(self, observations: Tensor) -> Tensor:
        if self.needs_visits:
            check_has_visits(observations.shape[1:], self.shape)
        observations = observations.to(torch.uint8) if self.bytes else observations
        q = self.network(observations) / self.reward_scale
        q = q if self.loop_breaker is None else q + self.loop_breaker(observations)
        return q[:, : self.actions]


class NetworkPolicy(TrainedPolicy):
    has_q_values = True

    def __init__(
        self, kind: WorldKind, settings: DqnSettings, weights: Weights, own: nn.Module | None
    ) -> None:
        super().__init__(kind)
        self.settings, self.weights, self._own = settings, weights, own
        self._whole = with_all_actions(kind, settings)

    def act(self, batch: Batchable, mask: Bools | None) -> Ints:
        return masked_argmax(self.q_values(batch), mask)

    def q_values(self, batch: Batchable) -> Floats:
        if self.settings.visits:
            check_has_visits(np.shape(batch)[1:], self.kind.encoding.learner_spaces[0].shape or ())
        return self._of_arrays(self.kind.encoding.as_arrays(batch))

    def _of_arrays(self, observations: NDArray[np.number]) -> Floats:
        return q_values(self._network, np.ascontiguousarray(observations), self._at_once)

    def module(self) -> nn.Module:
        return deepcopy(self._network)

    def q_table(self) -> Floats:
        if not isinstance(space := self.kind.encoding.learner_spaces[0], Discrete):
            raise InputError("a network on these observations has no Q-table. Use its policy.")
        return self._of_arrays(space.start + np.arange(space.n)).astype(float)

    def moved_to(
        self, world: World | None, layout: int | None = None
    ) -> tuple[WorldKind, Policy | Floats]:
        if world is None or self._whole.world == self.kind.world:
            return super().moved_to(world, layout)
        whole = NetworkPolicy(self._whole, self.settings, self.weights, self._own)
        return whole.moved_to(world, layout)

    def weights_for(self, network: nn.Module, world: World) -> Weights:
        """Return its weights as a new network for another world takes them."""
        old, new = (next(one.children()) for one in (self._network.network, network))
        if not (isinstance(old, CourseEncoder) and isinstance(new, CourseEncoder)):
            return self.weights
        inputs = [old.inputs.index(one) if one in old.inputs else -1 for one in new.inputs]
        actions = as_course(world, "start").numbers_in(as_course(self._whole.world, "start"))
        return carried_over(self.weights, weights_of(network), inputs, actions)

    def _on(self, kind: WorldKind) -> "NetworkPolicy":
        if isinstance(kind.world, Course):  # It brings its own view, and keeps its network.
            if kind.encoding.learner_spaces[0] != self.kind.encoding.learner_spaces[0]:
                raise InputError(
                    f"the policy does not fit {kind.world.name}: its view has another size there."
                )
            return self
        return NetworkPolicy(kind, self.settings, self.weights, self._own)

    @cached_property
    def _at_once(self) -> int:
        planes = self.kind.encoding.map_planes()
        return AT_ONCE if planes is None else min(AT_ONCE, 1 + CELLS_AT_ONCE // planes[..., 0].size)

    @cached_property
    def _network(self) -> TrainedNetwork:
        # An earlier policy must not overwrite the user's own module.
        own = None if self._own is None else deepcopy(self._own).cpu()
        network = build_network(self._whole, self.settings, own)
        set_weights(network, self.weights)
        if self.settings.retired.get("mirror"):
            from parqour.agents.dqn.legacy.networks import Mirrored

            network = Mirrored(network, self.kind)
        return TrainedNetwork(
            network, self._whole, self.settings, len(self.kind.action_names())
        ).eval()
