"""A trained policy, on the world that it was trained in or on another."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sized
from contextlib import contextmanager
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from parqour.arrays import Bools, Floats, Ints
from parqour.episodes.policy import Policy
from parqour.errors import InputError
from parqour.kinds import kind_of
from parqour.kinds.base import WorldKind
from parqour.worlds.reading import World
from parqour.worlds.spaces import Batchable

if TYPE_CHECKING:
    from torch.nn import Module


class Beliefs(NamedTuple):
    """What a learned model expects of some states of a course. A state is as in `sim.keys`."""

    values: Floats  # [states], less the checkpoints' rewards that are still to come
    next_state: Ints  # [states, actions, 5]; it means nothing after termination
    reward: Floats  # [states, actions]
    termination: Ints  # [states, actions]


class TrainedPolicy(ABC):
    """A fixed map from a batch of the env's own observations to its own actions."""

    has_q_values: ClassVar[bool] = False

    def __init__(self, kind: WorldKind[World]) -> None:
        self.kind = kind

    @abstractmethod
    def act(self, batch: Batchable, mask: Bools | None) -> Ints:
        """Return actions that count from 0, among those in any `mask` [batch, actions]."""

    def q_table(self) -> Floats:
        raise InputError("this agent has no Q-table. Use its policy.")

    def q_values(self, batch: Batchable) -> Floats:
        """Return [batch, actions], in the units of the world's rewards."""
        raise InputError("this agent has no Q-values. Use its policy.")

    def module(self) -> "Module":
        raise InputError("this agent has no network. Train one with --agent dqn.")

    def beliefs(self, observation: NDArray[np.uint8], states: Ints) -> Beliefs | None:
        """Ask a model, if there is one, about `states` [states, 5] of the layout in view."""
        return None

    def __call__(self, observations: Batchable, action_mask: ArrayLike | None = None) -> Ints:
        with self.taking(observations):
            if not len(observations):
                return np.zeros(0, np.int64)
            if action_mask is None:
                mask = self.kind.known_masks(observations)
            else:
                mask = np.asarray(action_mask, bool).reshape(len(observations), -1)
            return self.kind.first_action + self.act(observations, mask)

    @contextmanager
    def taking(self, observations: Batchable) -> Iterator[None]:
        """Say what a batch should be, if this one fails."""
        try:
            if isinstance(observations, dict) or not isinstance(observations, Sized):
                raise ValueError("this is no batch")
            yield
        except InputError:
            raise
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(
                "the policy takes a batch of observations from "
                f"{self.kind.observations.space!s:.100}, and {error}. For one, pass [observation]. "
                "run.make_env() gives an env with the right ones."
            ) from None

    def moved_to(
        self, world: World | None, layout: int | None = None
    ) -> tuple[WorldKind[World], Policy | Floats]:
        """Return a world, by default its own, as this policy observes it; and the policy there."""
        if world is None:
            return self.kind, self
        observed, numbers = self._like_kind(world).hosting(self.kind.world)
        there = kind_of(observed)
        if numbers is None:
            return there, self._on(there)
        shared, moved = numbers >= 0, self._on(there)
        return there, lambda batch: numbers[moved.act(batch, np.tile(shared, (len(batch), 1)))]

    def playing_in(self, world: World) -> WorldKind[World]:
        """Return another world with this policy's own view, and its own numbers for actions."""
        there, _ = self.moved_to(world)
        if not there.has_layouts:
            return there
        numbers, names = kind_of(world).hosting(self.kind.world)[1], there.action_names()
        assert numbers is not None
        if (numbers < 0).any():
            lacking = np.array(self.kind.action_names())[numbers < 0]
            raise InputError(
                f"{world.name} lacks the policy's actions {', '.join(lacking)}. Add them to its "
                "`actions`, or use parqour.grade, which chooses among the rest."
            )
        return kind_of(there.world.model_copy(update={"actions": tuple(names[n] for n in numbers)}))

    def _on(self, kind: WorldKind[World]) -> "TrainedPolicy":
        """Return this policy for a like world. It keeps its own actions."""
        return self

    def _like_kind(self, world: World) -> WorldKind[World]:
        there = kind_of(world)
        if there.description != self.kind.description:
            raise InputError(
                f"the policy does not fit {world.name}: it was trained on a "
                f"{self.kind.description} world, and that is a {there.description} one."
            )
        return there
