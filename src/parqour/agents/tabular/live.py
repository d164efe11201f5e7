"""A tabular learner that can be steered and retuned as it runs, and that shows its working."""

from typing import NamedTuple

import numpy as np

from parqour.agents.tabular.learner import CompiledLearner
from parqour.agents.tabular.memory import (
    BETWEEN_EPISODES,
    DOUBLE_Q,
    EXPECTED_SARSA,
    SARSA,
    Transition,
)
from parqour.agents.tabular.stepping import advance, begin, choose
from parqour.agents.tabular.updates import expected_value, td_update, twin_and_value
from parqour.mdp.mdp import sample, sample_reward, sample_start
from parqour.mdp.terminations import RUNNING


class Update(NamedTuple):
    """The numbers in after = before + alpha (reward + gamma next_value - before)."""

    step: Transition
    before: float
    alpha: float
    gamma: float
    next_value: float
    after: float


class LiveLearner(CompiledLearner):
    """Its rates stay as `tune` leaves them, so its settings should have no schedules."""

    keeps_leaders = False

    def tune(self, **rates: float) -> None:
        """Set any of alpha, gamma and epsilon, even in the middle of an episode."""
        for name, rate in rates.items():
            self.memory.cursor[name] = rate

    def state(self) -> int:
        """Return where the agent is. Between episodes, this begins the next one."""
        task, at = self.task, self.memory.cursor[0]
        if at["state"] == BETWEEN_EPISODES:
            start = sample_start(task.starts, task.cumulative, self.memory.random)
            begin(self.recipe, self.memory, int(task.starts[start]))
        return int(at["state"])

    def step(self, action: int | None = None) -> Update:
        """Take an action, by default the learner's own choice, and learn from it."""
        memory, method, outcomes = self.memory, self.recipe.method, self.task.outcomes
        state, at = self.state(), memory.cursor[0]
        if action is None:
            choose(self.recipe, memory)
        else:
            at["next_action"] = action
        action = int(at["next_action"])
        outcome = sample(outcomes, state * memory.q.shape[1] + action, memory.random)
        reward, termination = (
            sample_reward(outcomes, outcome, memory.random),
            outcomes.termination[outcome],
        )
        after = int(outcomes.next_state[outcome])
        step = Transition(state, action, float(reward), after, bool(termination != RUNNING))

        choices, row = int(memory.choices[after]), memory.q[after].copy()
        before, next_value = memory.q[state, action], row[:choices].max(initial=-np.inf)
        if method == DOUBLE_Q:  # With a copy of the generator, it makes the draws that are to come.
            rehearsal = memory._replace(random=memory.random.copy())
            twin, next_value = twin_and_value(rehearsal, step, choices)
            before = memory.twins[twin, state, action]
        elif method == EXPECTED_SARSA:
            next_value = expected_value(memory.q, after, choices, self.epsilon)
        at["collisions"] += outcomes.collisions[outcome]
        cut_off = bool(at["length"] + 1 >= self.task.max_steps)
        advance(self.recipe, memory, step.reward, after, int(termination), cut_off)
        next_value = row[at["next_action"]] if method == SARSA else next_value

        alpha, gamma = float(at["alpha"]), float(at["gamma"])
        before, next_value = float(before), 0.0 if step.terminated else float(next_value)
        learned = td_update(before, step.reward, gamma, next_value, alpha)
        return Update(step, before, alpha, gamma, next_value, learned)
