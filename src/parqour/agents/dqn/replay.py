"""Replay memory: a ring of vector steps, from which n-step transitions are drawn."""

from typing import NamedTuple

import numpy as np

from parqour.compiled import compiled
from parqour.errors import InputError

MAX_BYTES = 8 * 2**30
STEP = np.dtype(
    [("reward", "f4"), ("action", "i2"), ("terminated", "?"), ("truncated", "?"), ("greedy", "?")],
    align=True,
)


class Transitions(NamedTuple):
    observation: np.ndarray
    action: np.ndarray
    reward: np.ndarray  # The discounted sum over up to n steps.
    discount: np.ndarray
    next_observation: np.ndarray


class Replay:
    """Place `p` holds a step of env `p % envs`, whose next step is at `p + envs`.

    Each observation is stored once. Only the last one of a truncated episode is kept apart.
    """

    def __init__(self, capacity: int, first_observations: np.ndarray) -> None:
        self.envs = len(first_observations)
        self.size = (-(-capacity // self.envs) + 1) * self.envs
        if (needed := self.size * (first_observations[0].nbytes + STEP.itemsize)) > MAX_BYTES:
            raise InputError(
                f"replay: {capacity:,} transitions would take {needed / 2**30:,.1f} GB; "
                f"the limit is {MAX_BYTES // 2**30} GB. Choose a smaller replay."
            )
        first = _planes_last(first_observations)
        self.observations = np.zeros((self.size, *first.shape[1:]), first.dtype)
        self.observations[: self.envs] = first
        self.steps = np.zeros(self.size, STEP)
        self.final: dict[int, np.ndarray] = {}
        self.added = 0

    def __len__(self) -> int:
        return min(self.added, self.size - self.envs)

    def add(self, steps: np.ndarray, observations: np.ndarray, final: np.ndarray | None) -> None:
        """Store one STEP for each env, what the envs show next, and their `final_obs`."""
        head = self.added % self.size
        for env in np.flatnonzero(self.steps["truncated"][head : head + self.envs]):
            del self.final[head + env]
        self.steps[head : head + self.envs] = steps
        for env in np.flatnonzero(steps["truncated"]):
            assert final is not None
            self.final[head + env] = _planes_last(np.asarray(final[env])[None])[0].copy()
        self.added += self.envs
        head = self.added % self.size
        self.observations[head : head + self.envs] = _planes_last(observations)

    def choose(self, count: int, random: np.random.Generator) -> np.ndarray:
        """Return `count` places, all equally likely."""
        return (self.added - 1 - random.integers(len(self), size=count)) % self.size

    def transitions(self, places: np.ndarray, n_step: int, gamma: float) -> Transitions:
        head = self.added % self.size
        reward, discount, last = n_step_returns(self.steps, places, self.envs, head, n_step, gamma)
        after = self.observations.take((last + self.envs) % self.size, axis=0)
        for index in np.flatnonzero(self.steps["truncated"][last]):
            after[index] = self.final[last[index]]
        before = self.observations.take(places, axis=0)
        action = self.steps["action"][places].astype(np.int64)
        return Transitions(_planes_first(before), action, reward, discount, _planes_first(after))


@compiled
def n_step_returns(
    steps: np.ndarray, places: np.ndarray, envs: int, head: int, n_step: int, gamma: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return R = sum_{k < m} gamma^k r_k, the discount gamma^m and the last place summed.

    m is `n_step` unless the episode or the memory stops sooner, or the agent goes on with a
    random action, whose cost is not the greedy policy's. An ending makes the discount zero.
    """
    rewards, discounts = np.zeros(len(places), np.float32), np.ones(len(places), np.float32)
    lasts = places.copy()
    for index in range(len(places)):
        place = places[index]
        for _ in range(n_step):
            step, lasts[index] = steps[place], place
            rewards[index] += discounts[index] * step.reward
            discounts[index] *= 0.0 if step.terminated else gamma
            place = (place + envs) % len(steps)
            unplayed = head <= place < head + envs
            if step.terminated or step.truncated or unplayed or not steps[place].greedy:
                break
    return rewards, discounts, lasts


# Pictures lie in memory with their planes last, both in the engine and for a fast convolution.
def _planes_last(batch: np.ndarray) -> np.ndarray:
    return batch.transpose(0, 2, 3, 1) if batch.ndim == 4 else batch


def _planes_first(batch: np.ndarray) -> np.ndarray:
    return batch.transpose(0, 3, 1, 2) if batch.ndim == 4 else batch
