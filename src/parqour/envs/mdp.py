"""Episodes in an MDP. The observation is the state's number."""

from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import ArrayLike, NDArray

from parqour._util.arrays import Bools, Floats, Info, Ints
from parqour._util.compiled import inlined, kernel
from parqour._util.pinning import Pin, Pinning, unpin
from parqour._util.rng import seeded
from parqour._util.serialisation import Tree, fill
from parqour.envs.actions import check_action, check_actions
from parqour.envs.base import CUT_SHORT, NO_SLOTS, Slots, per_slot
from parqour.errors import InputError
from parqour.mdp.mdp import Mdp, sample, sample_reward, sample_start
from parqour.mdp.terminations import RUNNING


class MdpSlots(Slots, Pinning):
    """`reset(options={"start": state})` chooses where an episode begins."""

    reset_options = ("start",)
    mdp: Mdp

    def __init__(self, mdp: Mdp, count: int) -> None:
        self.mdp, self.count, self.time_limit = mdp, count, mdp.max_steps
        self.timeout_reward = mdp.timeout_reward
        self.observation_space, self.action_space = Discrete(mdp.states), Discrete(mdp.actions)
        self.states = np.zeros(count, np.int64)
        self.terminations = np.zeros(count, np.int8)
        self.random = seeded(0)  # One stream for all slots, or one for each.
        self._actions, self._cumulative = mdp.actions, np.cumsum(mdp.start_chances)

    def pinned(self) -> tuple[Any, ...]:
        model = self.mdp.outcomes, self.mdp.choices, self.mdp.actions
        starts = self.mdp.starts, self._cumulative
        return model, starts, self.random, self.states, self.terminations

    def seed(self, random: np.random.Generator) -> None:
        self.random = seeded(int(random.integers(2**63)))

    def seed_slot(self, slot: int, random: np.random.Generator) -> None:
        if len(self.random) < self.count:
            self.random = seeded(self.random.view(np.int64), np.arange(self.count))
        self.random[slot] = seeded(int(random.integers(2**63)))[0]

    def start(self, slots: Ints, options: dict[str, object]) -> None:
        chosen = per_slot(options, "start", slots, self.count) if "start" in options else NO_SLOTS
        for state in chosen.tolist():
            if not (0 <= state < self.mdp.states and self.mdp.choices[state]):
                raise InputError(f"no episode can start in state {state}.")
        _start(self.pin, slots)
        if len(chosen):
            self.states[slots] = chosen

    def step(self, actions: ArrayLike, idle: Ints = NO_SLOTS) -> tuple[Floats, Ints, Info]:
        actions = check_actions(actions, self.count, self._actions)
        reward, collisions = np.zeros(self.count), np.zeros(self.count, np.int32)
        if len(idle):
            self.terminations[idle] = CUT_SHORT
        _step_each(self.pin, actions, reward, collisions)
        return reward, self.terminations.copy(), {"collisions": collisions}

    def step_alone(self, action: ArrayLike) -> tuple[Any, float, int, dict[str, Any]]:
        state, reward, termination, bumps = _step(self.pin, 0, check_action(action, self._actions))
        return state, reward, termination, {"collisions": bumps}

    def observe_alone(self) -> int:
        return self.states.item()

    def action_masks(self) -> Bools | None:
        return None if self.mdp.permitted is None else self.mdp.permitted[self.states]

    def observe(self, slots: Ints | None = None) -> NDArray[np.number]:
        return self.states.copy() if slots is None else self.states[slots]

    def snapshot(self) -> Tree:
        """These keys are those of format 1."""
        return {"states": self.states, "endings": self.terminations, "random": self.random}

    def restore(self, snapshot: Tree) -> None:
        fill(self.snapshot(), snapshot)


@kernel
def _start(pin: Pin, slots: Ints) -> None:
    _, (starts, cumulative), random, states, terminations = unpin(pin)
    for slot in slots:
        stream = random[min(slot, len(random) - 1) :]
        states[slot], terminations[slot] = starts[sample_start(starts, cumulative, stream)], RUNNING


@inlined
def _step(pin: Pin, slot: int, action: int) -> tuple[int, float, int, int]:
    """Return the state, the reward, the termination and the collisions."""
    (outcomes, choices, width), _, random, states, terminations = unpin(pin)
    reward, collisions = 0.0, 0
    if terminations[slot] == RUNNING:
        stream = random[min(slot, len(random) - 1) :]
        pair = states[slot] * width + action % choices[states[slot]]  # It may have fewer actions.
        outcome = sample(outcomes, pair, stream)
        states[slot], terminations[slot] = (
            outcomes.next_state[outcome],
            outcomes.termination[outcome],
        )
        reward, collisions = sample_reward(outcomes, outcome, stream), outcomes.collisions[outcome]
    return states[slot], reward, terminations[slot], collisions


@kernel
def _step_each(pin: Pin, actions: Ints, reward: Floats, collisions: Ints) -> None:
    for slot in range(len(actions)):
        _, reward[slot], _, collisions[slot] = _step(pin, slot, actions[slot])
