"""How a world's states and actions look to a policy."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Discrete
from numpy.typing import NDArray

from parqour._util.arrays import Bools, Floats, Ints
from parqour.envs.spaces import Batchable, Observations
from parqour.errors import InputError
from parqour.worlds.part import Part

if TYPE_CHECKING:
    from parqour.worlds.kind import WorldKind


class QAxes(NamedTuple):
    """What the rows and the columns of a world's Q-table stand for."""

    states: int
    actions: int
    shape: tuple[int, ...] = ()  # The states as an array of several axes, if they make one.
    is_map: bool = False  # Whether `shape` is rows and columns.
    state_of: Callable[[Any], int] = int  # An observation -> its row.
    first_action: int = 0
    action_names: Callable[[int | None], list[str]] = lambda state: []
    state_names: tuple[str, ...] = ()


class Encoding(Part):
    """The defaults suit an MDP whose observation is the number of its state."""

    channels_first = False  # Whether an observation of three axes is known to begin with planes.

    @property
    def in_words(self) -> str:
        """What a network is shown, in words that follow "It saw"."""
        return "the env's own observation"

    def action_words(self, state: int | None = None) -> list[str]:
        """As the kind's `action_names`, but in words where those are only numbers."""
        return self.kind.action_names(state)

    def with_visits(self) -> WorldKind:
        """Return this world, with the episode's own visits added to its observation."""
        raise InputError(f"{self.world.name}: only a course or a mission can show its visits.")

    @cached_property
    def learner_spaces(self) -> tuple[Space, Discrete]:
        """The spaces of `slots`, whose observations are arrays and whose actions count from 0."""
        with closing(self.kind.slots(1)) as slots:
            return slots.observation_space, slots.action_space

    @cached_property
    def observations(self) -> Observations:
        """The user's own, which policies take."""
        return Observations(self.learner_spaces[0])

    @property
    def first_action(self) -> int:
        """The user's number for action 0."""
        return 0

    def as_arrays(self, batch: Batchable) -> NDArray[np.number]:
        """Return the user's observations as a learner saw them, or raise ValueError."""
        arrays, space = np.asarray(batch), self.learner_spaces[0]
        numbered = space.shape == ()
        if arrays.shape[1:] != space.shape or (
            numbered and not all(map(space.contains, np.unique(arrays)))
        ):
            raise ValueError(f"this is {arrays.dtype} with shape {arrays.shape}")
        return arrays.astype(space.dtype, copy=False)

    def as_states(self, batch: Batchable, layout: int | None) -> Ints:
        """Return each observation's row in a Q-table, or -1 if it has none."""
        return self.as_arrays(batch).astype(np.int64)

    def available(self, layout: int | None) -> Bools | None:
        """Return [states, actions]: the entries of a Q-table that exist, where an MDP says so."""
        return self.kind.mdp(layout).available if self.kind.has_mdp else None

    def known_masks(self, batch: Batchable) -> Bools | None:
        """Return [batch, actions]: those that may be chosen, where the observation tells."""
        return None

    def map_planes(self) -> Floats | None:
        """Return [rows, columns, planes] of a map whose cell numbers are the observations."""
        return None

    def q_axes(self, layout: int | None = None) -> QAxes:
        mdp = self.kind.mdp(layout)
        return QAxes(mdp.states, mdp.actions, action_names=self.kind.action_names)

    def observer(self, layout: int | None = None) -> Callable[[Ints], Batchable]:
        """Return a function from states of the MDP to the user's observations of them."""
        self.kind.mdp(layout)  # It says why, if there is none.
        space = self.observations.space
        assert isinstance(space, Discrete)
        return lambda states: states + space.start
