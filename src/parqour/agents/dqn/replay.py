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
# What is known of a step beside STEP: the acting network's value of the state that it led to, and
# a factor on the discount.
ONWARD = np.dtype([("value", "f4"), ("discount", "f4")])


class Transitions(NamedTuple):
    observation: np.ndarray
    action: np.ndarray
    reward: np.ndarray  # The discounted sum over up to n steps.
    discount: np.ndarray
    next_observation: np.ndarray | None  # None where `reward` already includes the stored value.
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
        self.onward = np.full(self.size, np.array((0, 1), ONWARD))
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

    def add_onward(self, value: np.ndarray, discount: np.ndarray | float) -> None:
        """Store ONWARD for each of the steps that were just added."""
        head = (self.added - self.envs) % self.size
        self.onward["value"][head : head + self.envs] = value
        self.onward["discount"][head : head + self.envs] = discount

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

    def transitions(
        self,
        places: np.ndarray,
        n_step: int,
        gamma: float,
        trace_decay: float = 1.0,
        stored_values: bool = False,
    ) -> Transitions:
        """With `stored_values`, a return is completed by the value that was stored in acting."""
        returns = (self.steps, self.onward, places, self.envs, n_step, gamma, trace_decay)
        reward, discount, last = lambda_returns(*returns)
        before = self.observations.take(places, axis=0).transpose(self._back)
        action = self.steps["action"][places].astype(np.int64)
        if stored_values:
            reward += discount * self.onward["value"][last]
            return Transitions(before, action, reward, discount, None, None)
        after = self.observations.take((last + self.envs) % self.size, axis=0)
        for index in np.flatnonzero(self.steps["truncated"][last]):
            after[index] = self.final[last[index]]
        mask = None if self.next_masks is None else self.next_masks[last]
        return Transitions(before, action, reward, discount, after.transpose(self._back), mask)

    def snapshot(self) -> Tree:
        final = {
            "places": np.array(list(self.final), int),
            "final": np.array([*self.final.values()]),
        }
        masks = {} if self.next_masks is None else {"next_masks": self.next_masks}
        return self._arrays() | final | masks | {"added": self.added, "onward": self.onward}

    def restore(self, snapshot: Tree) -> None:
        self.added, self.next_masks = int(snapshot["added"]), snapshot.get("next_masks")
        fill(self._arrays(), snapshot)
        self.onward = snapshot.get("onward", self.onward)
        self.final = dict(zip(snapshot["places"].tolist(), snapshot["final"], strict=True))

    def _arrays(self) -> dict[str, np.ndarray]:
        used = self.added + self.envs
        arrays = {"observations": self.observations[:used], "steps": self.steps[:used]}
        return arrays | ({} if self.priorities is None else {"tree": self.priorities.tree})


@compiled
def lambda_returns(
    steps: np.ndarray,
    onward: np.ndarray,
    places: np.ndarray,
    envs: int,
    n_step: int,
    gamma: float,
    trace_decay: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Unroll G_t = r_t + gamma ((1 - lambda) V_{t+1} + lambda G_{t+1}) over up to `n_step` steps.

    This is Watkins's Q(lambda); at lambda 1 it is the n-step return. It stops sooner where the
    episode or the memory does, or the agent goes on with a random action, whose cost is not the
    greedy policy's. V is the stored value.

    Returns:
        R, d and the last place used, each [places], where G = R + d V(the state after the last).
        Termination makes d zero.
    """
    rewards, discounts = np.zeros(len(places), np.float32), np.ones(len(places), np.float32)
    lasts = places.copy()
    for index in range(len(places)):
        place = places[index]
        for taken in range(1, n_step + 1):
            step, beyond, lasts[index] = steps[place], onward[place], place
            rewards[index] += discounts[index] * step.reward
            discounts[index] *= 0.0 if step.terminated else gamma * beyond.discount
            place = (place + envs) % len(steps)
            over = step.terminated or step.truncated or taken == n_step
            if over or not (steps[place].usable & steps[place].greedy):
                break
            rewards[index] += discounts[index] * (1 - trace_decay) * beyond.value
            discounts[index] *= trace_decay
    return rewards, discounts, lasts
