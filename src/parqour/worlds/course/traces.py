"""The one episode that a fixed policy has on each layout of a course with no chance."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from parqour._util.arrays import Bools, Floats, Ints
from parqour._util.serialisation import fill
from parqour.mdp.terminations import GOAL, RUNNING
from parqour.worlds.course.episodes import RunnerPolicy, play
from parqour.worlds.course.rules.batch import Batch


class Totals(NamedTuple):
    """Each is [slots]. Below gamma 1, only `value` and `size` run on past the time limit."""

    value: Floats
    size: Floats  # The same sum of the rewards' magnitudes, by which to judge rounding.
    steps: Ints
    collisions: Ints
    finished: Bools
    cut_off: Bools


class Trace(NamedTuple):
    """What each slot did, until it ended or came back to a state that it had been in."""

    keys: Ints  # [steps, slots]: the state before each step
    actions: Ints  # [steps, slots], like the next two
    rewards: Floats
    collisions: Ints
    lengths: Ints  # [slots], like the next two
    laps: Ints  # So many of its last steps repeat for ever.
    termination: Ints

    def policy(self, slot: int, keys: Ints) -> Ints:
        """Return [states] for an MDP with these `keys`. It is 0 where the slot never went."""
        visited, first = np.unique(self.keys[: self.lengths[slot], slot], return_index=True)
        place = np.searchsorted(visited, keys).clip(max=len(visited) - 1)
        return np.where(visited[place] == keys, self.actions[first[place], slot], 0)

    def totals(self, gamma: float, limit: int) -> Totals:
        """Step t of a loop of n steps has the weight gamma^t + gamma^(t + n) + ..."""
        step, lap = np.arange(len(self.keys))[:, None], np.maximum(self.laps, 1)
        taken, repeats = step < self.lengths, step >= self.lengths - self.laps
        times = np.where(repeats, -((step - limit) // lap), 1) * (taken & (step < limit))
        weights = times if gamma == 1 else taken * gamma**step / (1 - repeats * gamma**lap)
        in_time = (self.termination != RUNNING) & (self.lengths <= limit)
        return Totals(
            (weights * self.rewards).sum(axis=0),
            (weights * abs(self.rewards)).sum(axis=0),
            times.sum(axis=0),
            (times * self.collisions).sum(axis=0),
            in_time & (self.termination == GOAL),
            ~in_time,
        )


def trace(batch: Batch, runner_policy: RunnerPolicy, steps: int | None = None) -> Trace:
    """Play until each ends or loops, and then put the runners back on the start.

    A policy with memory may leave a loop, so it plays for up to so many `steps` instead.
    """
    keys, log, seats = [marker := batch.keys], [], batch.seats
    changes = {name: array.copy() for name, array in batch.changes.items()}
    (lengths, laps, termination), marked = np.zeros((3, len(marker)), np.int64), 0
    for acted, actions in islice(play(batch, [runner_policy]), steps):
        keys.append(batch.keys)
        log.append((actions, seats["reward"].copy(), seats["collisions"].copy()))
        lengths += acted
        termination[acted] = seats["termination"][acted]
        # A loop is sure to pass a marker that is moved ever less often (Brent, 1980).
        looped = acted & (keys[-1] == marker) & (termination == RUNNING) & (steps is None)
        laps[looped], acted[looped] = len(log) - marked, False
        if len(log).bit_count() == 1:
            marker, marked = keys[-1], len(log)
    batch.keys = keys[0]
    fill(batch.changes, changes)
    actions, rewards, collisions = map(np.array, zip(*log, strict=True))
    return Trace(np.array(keys[:-1]), actions, rewards, collisions, lengths, laps, termination)
