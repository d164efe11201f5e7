"""Tabular learning through an env's own `step`, by the same compiled rules as in an MDP."""

import numpy as np
from numpy.typing import NDArray

from parqour._util.arrays import Bools, Weights
from parqour._util.compiled import kernel
from parqour._util.serialisation import Tree, fill
from parqour.agents.tabular.learner import TabularLearner
from parqour.agents.tabular.loop import (
    Hyperparameters,
    begin_episode,
    choose_action,
    end_episode,
    update,
)
from parqour.agents.tabular.memory import BETWEEN_EPISODES, Recipe, TabularMemory
from parqour.agents.tabular.settings import TabularSettings
from parqour.envs.base import Slots
from parqour.errors import InputError
from parqour.mdp.terminations import GOAL, RUNNING
from parqour.worlds.encoding import QAxes
from parqour.worlds.gym.env import ForeignSlots

SLOT = np.zeros(1, np.int64)


class SteppingLearner(TabularLearner):
    """The rules choose among a state's first actions, so those that its mask permits go first."""

    stride = 5_000

    def __init__(self, slots: Slots, axes: QAxes, settings: TabularSettings) -> None:
        assert isinstance(slots, ForeignSlots)
        self.slots, self.axes, (states, actions, *_) = slots, axes, axes
        super().__init__(np.full(states, actions, np.int32), actions, 1, settings)
        self.order = np.tile(np.arange(actions), (states, 1))  # Each column's action in the env.
        self.permitted = np.zeros((states, actions), bool)  # Ever, by the env's numbers.
        self._masks: dict[int, bytes] = {}
        self.slots.seed(np.random.default_rng(settings.seed))

    def train_until(self, step: int, episode: int) -> None:
        recipe, memory, at = self.recipe, self.memory, self.memory.cursor[0]
        for _ in range(step - self.steps):
            if at["state"] == BETWEEN_EPISODES:
                if self.history.episodes >= episode:
                    return
                self.slots.start(SLOT, {})
                begin(recipe, memory, self._observe())
            action = int(self.order[at["state"], at["next_action"]])
            reward, termination = self.slots.step_one(0, action)
            cut_off = termination < RUNNING or at["length"] + 1 >= self.slots.time_limit
            next_state = self._observe() if termination <= RUNNING else int(at["state"])
            advance(recipe, memory, reward, next_state, max(termination, RUNNING), bool(cut_off))

    def _observe(self) -> int:
        try:
            state = self.axes.state_of(self.slots.latest[0])
        except ValueError as error:
            raise InputError(f"the env's observation {error}. Correct its space.") from None
        mask = self.slots.masks[0]
        key = b"" if mask is None else mask.tobytes()
        if self._masks.get(state) != key:
            self._masks[state] = key
            self._put_first(state, np.ones(self.axes.actions, bool) if mask is None else mask)
        return state

    def _put_first(self, state: int, mask: Bools) -> None:
        memory, at = self.memory, self.memory.cursor[0]
        if self.settings.update is not None and not mask.all():
            raise InputError("update: a rule of your own cannot obey this env's action_mask.")
        self.permitted[state] |= mask
        memory.choices[state] = mask.sum()
        wanted = np.argsort(~mask, kind="stable")
        source = np.argsort(self.order[state])[wanted]  # The column that each comes from.
        if (source == np.arange(len(mask))).all():
            return
        self.order[state], target = wanted, np.argsort(source)
        for table in (memory.q, memory.visits, *memory.twins):
            table[state] = table[state, source]
        if len(memory.model):
            memory.model["action"][state] = target[memory.model["action"][state]]
        traced = memory.trail // len(mask) == state
        memory.trail[traced] = state * len(mask) + target[memory.trail[traced] % len(mask)]
        if at["state"] == state:
            at["next_action"] = target[at["next_action"]]

    def weights(self) -> Weights:
        """An action that the mask never permitted in a visited state is worth -inf."""
        q = np.take_along_axis(self.memory.q, self.order.argsort(axis=1), axis=1)
        q[self.permitted.any(axis=1, keepdims=True) & ~self.permitted] = -np.inf
        return {"q": q}

    def snapshot(self) -> Tree:
        return self._arrays() | {"env": self.slots.snapshot() | self._own_arrays()}

    def restore(self, snapshot: Tree) -> None:
        fill(self._arrays(), snapshot | {"calm_in": self.memory.calm_in})
        at = self.memory.cursor[0]
        if "env" in snapshot:  # A run that began on the env's `P` has none.
            fill(self._own_arrays(), snapshot["env"])
            self.slots.restore(snapshot["env"])
        if at["state"] != BETWEEN_EPISODES:
            # The env is elsewhere if it ignores its seed.
            same = "env" in snapshot and self._observe() == at["state"]
            if not (same and at["next_action"] < self.memory.choices[at["state"]]):
                at["state"] = BETWEEN_EPISODES

    def _own_arrays(self) -> dict[str, NDArray[np.generic]]:
        return {"order": self.order, "permitted": self.permitted, "choices": self.memory.choices}


@kernel
def begin(recipe: Recipe, memory: TabularMemory, state: int) -> None:
    """Begin an episode, and leave its first action in the cursor."""
    begin_episode(memory, recipe.method, state)
    choose(recipe, memory)


@kernel
def choose(recipe: Recipe, memory: TabularMemory) -> None:
    """Put the next action in the cursor. An on-policy learner keeps any that it has chosen."""
    at = memory.cursor[0]
    agent = Hyperparameters(recipe.method, 0, at.alpha, at.gamma, at.epsilon)
    at.next_action = choose_action(agent, recipe, memory, at.state)[0]


@kernel
def advance(
    recipe: Recipe,
    memory: TabularMemory,
    reward: float,
    next_state: int,
    termination: int,
    cut_off: bool,
) -> None:
    """Learn from the cursor's action, and put the next one in its place."""
    at = memory.cursor[0]
    agent = Hyperparameters(recipe.method, 0, at.alpha, at.gamma, at.epsilon)
    reward += recipe.goal_bonus * (termination == GOAL)
    update(agent, recipe, memory, at.state, at.next_action, reward, next_state, termination)
    at.state = next_state
    at.steps += 1
    at.length += 1
    at.total_reward += reward
    if termination != RUNNING or cut_off:
        end_episode(recipe, memory, termination)
    else:
        choose(recipe, memory)
