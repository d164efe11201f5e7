"""Replay memory (Lin, 1992): a ring of vector steps, from which n-step transitions are drawn."""

from typing import NamedTuple

import numpy as np

from parqour.agents.dqn.priorities import Priorities
from parqour.compiled import compiled
from parqour.errors import InputError
from parqour.states import Tree, fill

MAX_BYTES = 8 * 2**30
STEP = np.dtype(
    [("reward", "f4"), ("action", "i4")]
    + [(flag, "?") for flag in ("terminated", "truncated", "greedy", "usable")]
)


class Transitions(NamedTuple):
    observation: np.ndarray
    action: np.ndarray
    reward: np.ndarray  # The discounted sum over up to n steps.
    discount: np.ndarray
    next_observation: np.ndarray
    next_mask: np.ndarray | None


class Replay:
    """Place `p` holds a step of env `p % envs`, whose next step is at `p + envs`.

    Each observation is stored once. Only the last one of a truncated episode is kept apart.
    """

    def __init__(
        self,
        capacity: int,
        first_observations: np.ndarray,
        prioritised: bool = False,
        planes_first: bool = False,
    ) -> None:
        self.envs = len(first_observations)
        self.size = (-(-capacity // self.envs) + 1) * self.envs
        if (needed := self.size * (first_observations[0].nbytes + STEP.itemsize)) > MAX_BYTES:
            raise InputError(
                f"replay: {capacity:,} transitions would take {needed / 2**30:,.1f} GB; "
                f"the limit is {MAX_BYTES // 2**30} GB. Choose a smaller replay."
            )
        # Convolutions are quickest with the planes last in memory, so they are stored that way.
        self._axes = (0, 2, 3, 1) if planes_first else tuple(range(first_observations.ndim))
        self._back = tuple(np.argsort(self._axes))
        first = first_observations.transpose(self._axes)
        self.observations = np.zeros((self.size, *first.shape[1:]), first.dtype)
        self.observations[: self.envs] = first
        self.steps = np.zeros(self.size, STEP)
        self.final: dict[int, np.ndarray] = {}
        self.priorities = Priorities(self.size) if prioritised else None
        self.added = 0
        self.next_masks: np.ndarray | None = None  # bool [places, actions], once any is seen

    def __len__(self) -> int:
        return min(self.added, self.size - self.envs)

    def add(self, steps: np.ndarray, observations: np.ndarray, final: np.ndarray | None) -> None:
        """Store one STEP for each env, what the envs show next, and their `final_obs`."""
        head = self.added % self.size
        self.steps[head : head + self.envs] = steps
        for env in np.flatnonzero(steps["truncated"]).tolist():
            assert final is not None
            self.final[head + env] = np.asarray(final[env])[None].transpose(self._axes)[0].copy()
        self.added += self.envs
        # The oldest steps lose their observations now, so they go too.
        oldest = self.added % self.size
        self.observations[oldest : oldest + self.envs] = observations.transpose(self._axes)
        for env in np.flatnonzero(self.steps["truncated"][oldest : oldest + self.envs]).tolist():
            del self.final[oldest + env]
        self.steps[oldest : oldest + self.envs] = 0
        if self.priorities is not None:
            changed = np.add.outer([head, oldest], np.arange(self.envs)).ravel()
            self.priorities.admit(changed, self.steps["usable"][changed])

    def add_masks(self, masks: np.ndarray | None) -> None:
        """Store which actions were permitted after each of the steps that were just added."""
        if self.next_masks is None and masks is not None:
            self.next_masks = np.ones((self.size, masks.shape[1]), bool)
        if self.next_masks is not None:
            head = (self.added - self.envs) % self.size
            self.next_masks[head : head + self.envs] = True if masks is None else masks

    def choose(self, count: int, random: np.random.Generator) -> np.ndarray:
        """Return `count` usable places: by priority, or else all equally likely."""
        if self.priorities is not None:
            return self.priorities.choose(count, random)
        places = np.zeros(0, np.int64)
        while len(places) < count:
            drawn = (self.added - 1 - random.integers(len(self), size=count)) % self.size
            places = np.append(places, drawn[self.steps["usable"][drawn]])
        return places[:count]

    def transitions(self, places: np.ndarray, n_step: int, gamma: float) -> Transitions:
        reward, discount, last = n_step_returns(self.steps, places, self.envs, n_step, gamma)
        after = self.observations.take((last + self.envs) % self.size, axis=0)
        for index in np.flatnonzero(self.steps["truncated"][last]):
            after[index] = self.final[last[index]]
        before = self.observations.take(places, axis=0)
        action = self.steps["action"][places].astype(np.int64)
        before, after = before.transpose(self._back), after.transpose(self._back)
        mask = None if self.next_masks is None else self.next_masks[last]
        return Transitions(before, action, reward, discount, after, mask)

    def snapshot(self) -> Tree:
        final = {
            "places": np.array(list(self.final), int),
            "final": np.array([*self.final.values()]),
        }
        masks = {} if self.next_masks is None else {"next_masks": self.next_masks}
        return self._arrays() | final | masks | {"added": self.added}

    def restore(self, snapshot: Tree) -> None:
        self.added, self.next_masks = int(snapshot["added"]), snapshot.get("next_masks")
        fill(self._arrays(), snapshot)
        self.final = dict(zip(snapshot["places"].tolist(), snapshot["final"], strict=True))

    def _arrays(self) -> dict[str, np.ndarray]:
        used = self.added + self.envs
        arrays = {"observations": self.observations[:used], "steps": self.steps[:used]}
        return arrays | ({} if self.priorities is None else {"tree": self.priorities.tree})


@compiled
def n_step_returns(
    steps: np.ndarray, places: np.ndarray, envs: int, n_step: int, gamma: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return R = sum_{k < m} gamma^k r_k, the discount gamma^m and the last place summed.

    m is `n_step` unless the episode or the memory stops sooner, or the agent goes on with a
    random action, whose cost is not the greedy policy's. Termination makes the discount zero.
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
            if step.terminated or step.truncated or not (steps[place].usable & steps[place].greedy):
                break
    return rewards, discounts, lasts
