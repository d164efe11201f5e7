"""Asking a policy for actions."""

import inspect
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from parqour.arrays import Bools, Ints
from parqour.sim.batch import check_actions
from parqour.worlds.spaces import Batchable, Observations

# A batch of the env's own observations -> one of its actions for each.
Policy: TypeAlias = Callable[..., ArrayLike]
# The same, given also bool [batch, actions] or None, -> checked actions that count from 0.
Asker: TypeAlias = Callable[[Batchable, Bools | None], Ints]


class NotExactError(Exception):
    """A policy's value cannot be read off the MDP. The message says why."""


NOT_FIXED = "The policy is random or keeps state, so it has no exact value."


def asker(policy: Policy, observations: Observations, actions: int, first_action: int = 0) -> Asker:
    """A policy gets the masks if it has a parameter `action_mask` or `action_masks`."""
    try:
        names = {"action_mask", "action_masks"} & set(inspect.signature(policy).parameters)
    except ValueError:
        names = set()

    def ask(batch: Batchable, masks: Bools | None) -> Ints:
        chosen = policy(observations.batch(batch), **dict.fromkeys(names, masks))
        if isinstance(chosen, tuple) and len(chosen) == 2 and chosen[1] is None:
            # Stable-Baselines3's `predict` adds its memory, which is None.
            chosen = np.asarray(chosen[0])
        return check_actions(chosen, len(batch), actions, first_action)

    return ask


def asked_repeatedly(ask: Asker, times: int) -> Asker:
    """Catch chance that shows only in rare states, such as ties that are broken at random."""

    def checked(batch: Batchable, masks: Bools | None) -> Ints:
        first = ask(batch, masks)
        if any(not np.array_equal(first, ask(batch, masks)) for _ in range(times - 1)):
            raise NotExactError(NOT_FIXED)
        return first

    return checked
