"""Playing a policy on many layouts at once."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from parqour.sim.batch import Batch, check_actions
from parqour.sim.layouts.factory import Factory
from parqour.worlds.schema import GOAL, RUNNING

# A batch of observations -> an action for each.
Policy: TypeAlias = Callable[[np.ndarray], Any]
CELLS_AT_ONCE = 500_000


class Played(NamedTuple):
    """What each slot did, until it ended or came back to a state that it had been in."""

    keys: np.ndarray  # [steps, slots]: the state before each step
    actions: np.ndarray  # [steps, slots]
    rewards: np.ndarray  # [steps, slots]
    lengths: np.ndarray  # [slots]
    finished: np.ndarray  # bool [slots]


def batches_of(factory: Factory, layouts: Sequence[int]) -> Iterator[Batch]:
    size = max(1, CELLS_AT_ONCE // (factory.length * factory.width))
    for first in range(0, len(layouts), size):
        yield Batch.of(factory, layouts[first : first + size])


def play(batch: Batch, policy: Policy, steps: int | None = None) -> Played:
    """Play from the start, for `steps` steps if given, and then put the runners back."""
    start = marker = batch.keys
    playing, lengths = np.ones(len(start), bool), np.zeros(len(start), np.int64)
    log: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
    finished = np.zeros(len(start), bool)
    while playing.any() and len(log) != steps:
        slots, keys, actions = np.flatnonzero(playing), batch.keys, np.zeros(len(start), np.int64)
        chosen = policy(batch.observe(slots))
        actions[slots] = check_actions(chosen, len(slots), len(batch.rules.actions))
        batch.step(actions)
        runners = batch.runners[:, 0]
        log.append((keys, actions, runners["reward"] * playing))
        lengths += playing
        finished |= playing & (runners["ending"] == GOAL)
        playing &= runners["ending"] == RUNNING
        if steps is None:
            # Brent's method: a loop is sure to pass a marker that is moved ever less often.
            playing &= batch.keys != marker
            marker = batch.keys if len(log).bit_count() == 1 else marker
    batch.keys = start
    keys, actions, rewards = map(np.array, zip(*log, strict=True))
    return Played(keys, actions, rewards, lengths, finished)


def as_table_policy(played: Played, slot: int, keys: np.ndarray) -> np.ndarray:
    """Return int [states] for a table with these `keys`. It is 0 where the slot never went."""
    visited, first = np.unique(played.keys[: played.lengths[slot], slot], return_index=True)
    place = np.searchsorted(visited, keys).clip(max=len(visited) - 1)
    return np.where(visited[place] == keys, played.actions[first[place], slot], 0)
