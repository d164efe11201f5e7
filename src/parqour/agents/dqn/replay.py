"""Replay memory (Lin, 1992): a ring of vector steps, from which n-step transitions are drawn."""

from typing import NamedTuple

import numpy as np

from parqour._util.compiled import compiled
from parqour._util.serialisation import Tree, fill
from parqour.errors import InputError

MAX_BYTES = 8 * 2**30
STEP = np.dtype(
    [
        ("action", "i4"),
        ("reward", "f4"),
        ("discount", "f4"),  # Zero at termination, but not at a time limit.
        ("value", "f4"),  # max Q of the state that it led to, by the network that acted.
        ("ended", "?"),
        ("greedy", "?"),
        ("usable", "?"),  # A runner who waits for a race to end takes no real step.
    ]
)


class Transitions(NamedTuple):
    """The return of each is `reward` + `discount` V(the next observation)."""

    observation: np.ndarray
    action: np.ndarray
    reward: np.ndarray  # The discounted sum over up to n steps.
    discount: np.ndarray
    stored_value: np.ndarray
    next_observation: np.ndarray | None  # These two are for a target network.
    next_mask: np.ndarray | None


class Replay:
    """Place `p` holds a step of env `p % envs`, whose next step is at `p + envs`.

    Next observations are kept only `for_target_network`, as stored values do not need them.
    """

    def __init__(
        self, capacity: int, observations: np.ndarray, actions: int, for_target_network: bool
    ) -> None:
        self.envs, self.added = len(observations), 0
        self.size = -(-capacity // self.envs) * self.envs
        each = observations[0].nbytes * (1 + for_target_network) + STEP.itemsize
        if (needed := self.size * each) > MAX_BYTES:
            raise InputError(
                f"replay: {capacity:,} transitions would take {needed / 2**30:,.1f} GB; "
                f"the limit is {MAX_BYTES // 2**30} GB. Choose a smaller replay."
            )
        self.steps = np.zeros(self.size, STEP)
        self.observations = np.zeros((self.size, *observations.shape[1:]), observations.dtype)
        kept = self.size * for_target_network
        self.next_observations = np.zeros((kept, *observations.shape[1:]), observations.dtype)
        self.next_masks = np.ones((kept, actions), bool)

    def __len__(self) -> int:
        return min(self.added, self.size)

    def add(
        self, before: np.ndarray, steps: np.ndarray, after: np.ndarray, masks: np.ndarray | None
    ) -> None:
        """Store one STEP for each env, between its two observations, over the oldest ones."""
        places = slice(head := self.added % self.size, head + self.envs)
        self.observations[places], self.steps[places] = before, steps
        if len(self.next_observations):
            self.next_observations[places] = after
            self.next_masks[places] = True if masks is None else masks
        self.added += self.envs

    def choose(self, count: int, random: np.random.Generator) -> np.ndarray:
        """Return `count` usable places, all equally likely."""
        places = np.zeros(0, np.int64)
        while len(places) < count:
            drawn = random.integers(len(self), size=count)
            places = np.append(places, drawn[self.steps["usable"][drawn]])
        return places[:count]

    def transitions(self, places: np.ndarray, n_step: int, trace_decay: float) -> Transitions:
        head = self.added % self.size
        reward, discount, last = lambda_returns(
            self.steps, places, self.envs, head, n_step, trace_decay
        )
        known = len(self.next_observations) > 0
        return Transitions(
            self.observations.take(places, axis=0),
            self.steps["action"][places].astype(np.int64),
            reward,
            discount,
            self.steps["value"][last],
            self.next_observations.take(last, axis=0) if known else None,
            self.next_masks[last] if known else None,
        )

    def snapshot(self) -> Tree:
        return self._arrays() | {"added": self.added}

    def restore(self, snapshot: Tree) -> None:
        self.added = int(snapshot["added"])
        fill(self._arrays(), snapshot)

    def _arrays(self) -> dict[str, np.ndarray]:
        names = ("steps", "observations", "next_observations", "next_masks")
        return {name: getattr(self, name)[: self.added] for name in names}


@compiled
def lambda_returns(
    steps: np.ndarray, places: np.ndarray, envs: int, head: int, n_step: int, trace_decay: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Unroll G_t = r_t + d_t ((1 - lambda) V_{t+1} + lambda G_{t+1}) over up to `n_step` steps.

    This is Watkins's Q(lambda); at lambda 1 it is the n-step return. It stops sooner where the
    episode ends, at the newest step, which is just before `head`, or where the agent goes on with
    a random action, whose cost is not the greedy policy's. V is the stored value.

    Returns:
        R, D and the last place used, each [places], where G = R + D V(the state after the last).
    """
    rewards, discounts = np.zeros(len(places), np.float32), np.ones(len(places), np.float32)
    lasts = places.copy()
    for index in range(len(places)):
        place = places[index]
        for taken in range(1, n_step + 1):
            step, lasts[index] = steps[place], place
            rewards[index] += discounts[index] * step.reward
            discounts[index] *= step.discount
            place = (place + envs) % len(steps)
            over = step.ended or taken == n_step or head <= place < head + envs
            if over or not (steps[place].usable & steps[place].greedy):
                break
            rewards[index] += discounts[index] * (1 - trace_decay) * step.value
            discounts[index] *= trace_decay
    return rewards, discounts, lasts
