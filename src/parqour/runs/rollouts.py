"""Playing a policy on many layouts at once."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from parqour.draw.pixels import batch_class
from parqour.sim.batch import Batch, check_actions
from parqour.sim.layouts.factory import Factory
from parqour.worlds.course import Course
from parqour.worlds.schema import RUNNING

# A batch of observations -> an action for each.
Policy: TypeAlias = Callable[..., Any]
CELLS_AT_ONCE = 500_000


class Played(NamedTuple):
    """What each slot did, until it ended or came back to a state that it had been in."""

    keys: np.ndarray  # [steps, slots]: the state before each step
    actions: np.ndarray  # [steps, slots]
    lengths: np.ndarray  # [slots]


def batches_of(
    course: Course, layouts: Sequence[int], runners: int = 1, seed: int = 0
) -> Iterator[Batch]:
    factory = Factory(course)
    size = max(1, CELLS_AT_ONCE // (factory.length * factory.width * runners))
    for first in range(0, len(layouts), size):
        yield batch_class(course).of(factory, layouts[first : first + size], runners, seed)


def play(batch: Batch, policy: Policy) -> Played:
    """Play with no time limit, and then put the runners back on the start."""
    start = marker = keys = batch.keys
    playing, lengths = np.ones(len(start), bool), np.zeros(len(start), np.int64)
    log: list[tuple[np.ndarray, np.ndarray]] = []
    while playing.any():
        slots, actions = np.flatnonzero(playing), np.zeros(len(start), np.int64)
        chosen = policy(batch.observe(slots))
        actions[slots] = check_actions(chosen, len(slots), len(batch.rules.actions))
        batch.step(actions)
        log.append((keys, actions))
        lengths += playing
        # Brent's method: a loop is sure to pass a marker that is moved ever less often.
        keys = batch.keys
        playing &= (batch.seats["ending"] == RUNNING) & (keys != marker)
        marker = keys if len(log).bit_count() == 1 else marker
    batch.keys = start
    keys, actions = map(np.array, zip(*log, strict=True))
    return Played(keys, actions, lengths)


def as_table_policy(played: Played, slot: int, keys: np.ndarray) -> np.ndarray:
    """Return int [states] for a table with these `keys`. It is 0 where the slot never went."""
    visited, first = np.unique(played.keys[: played.lengths[slot], slot], return_index=True)
    place = np.searchsorted(visited, keys).clip(max=len(visited) - 1)
    return np.where(visited[place] == keys, played.actions[first[place], slot], 0)
