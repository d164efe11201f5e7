"""A trained policy, on the world that it was trained in or on another."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sized
from contextlib import contextmanager
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from parqour._util.arrays import Bools, Floats, Ints
from parqour.envs.policy import Policy
from parqour.envs.spaces import Batchable
from parqour.errors import InputError
from parqour.worlds.kind import WorldKind
from parqour.worlds.registry import kind_of
from parqour.worlds.schema import World

if TYPE_CHECKING:
    from torch.nn import Module


class TrainedPolicy(ABC):
    """A fixed map from a batch of the env's own observations to its own actions."""

    has_q_values: ClassVar[bool] = False

    def __init__(self, kind: WorldKind) -> None:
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

    def __call__(self, observations: Batchable, action_mask: ArrayLike | None = None) -> Ints:
        with self.taking(observations):
            if not len(observations):
                return np.zeros(0, np.int64)
            if action_mask is None:
                mask = self.kind.encoding.known_masks(observations)
            else:
                mask = np.asarray(action_mask, bool).reshape(len(observations), -1)
            return self.kind.encoding.first_action + self.act(observations, mask)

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
                f"{self.kind.encoding.observations.space!s:.100}, and {error}. For one, pass "
                "[observation]. run.make_env() gives an env with the right ones."
            ) from None

    def moved_to(
        self, world: World | None, layout: int | None = None
    ) -> tuple[WorldKind, Policy | Floats]:
        """Return a world, by default its own, as this policy observes it; and the policy there."""
        if world is None:
            return self.kind, self
        observed, numbers = self._like_kind(world).transfer.hosting(self.kind.world)
        there = kind_of(observed)
        if numbers is None or (numbers == np.arange(len(numbers))).all():
            return there, self._on(there)
        shared, moved = numbers >= 0, self._on(there)
        return there, lambda batch: numbers[moved.act(batch, np.tile(shared, (len(batch), 1)))]

    def playing_in(self, world: World) -> WorldKind:
        """Return another world with this policy's own view, and its own numbers for actions."""
        there, _ = self.moved_to(world)
        numbers, names = kind_of(world).transfer.hosting(self.kind.world)[1], there.action_names()
        if numbers is None:
            return there
        if (numbers < 0).any():
            lacking = np.array(self.kind.action_names())[numbers < 0]
            raise InputError(
                f"{world.name} lacks the policy's actions {', '.join(lacking)}. Add them to its "
                "`actions`, or use parqour.grade, which chooses among the rest."
            )
        return kind_of(there.world.model_copy(update={"actions": tuple(names[n] for n in numbers)}))

    def _on(self, kind: WorldKind) -> "TrainedPolicy":
        """Return this policy for a like world. It keeps its own actions."""
        return self

    def _like_kind(self, world: World) -> WorldKind:
        there = kind_of(world)
        if (mine := self.kind.transfer.description) != (theirs := there.transfer.description):
            raise InputError(
                f"the policy does not fit {world.name}: it was trained on a "
                f"{mine} world, and that is a {theirs} one."
            )
        return there
