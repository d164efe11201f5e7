"""The episode loop of tabular learning."""

from typing import Any, NamedTuple

import numpy as np

from parqour.agents.history import COUNT, record
from parqour.agents.tabular.methods import (
    DOUBLE_Q,
    DYNA_Q,
    EXPECTED_SARSA,
    Q_LAMBDA,
    SARSA,
    Extras,
    Q,
    double_value,
    expected_value,
    plan,
    remember,
    spread_back,
)
from parqour.agents.tabular.rules import epsilon_greedy, greedy, greedy_at_random, td_update
from parqour.compiled import Record, inlined, kernel
from parqour.sim.dice import roll
from parqour.tables.mdp import Outcomes, sample, sample_reward, sample_start
from parqour.worlds.schema import GOAL, RUNNING

BETWEEN_EPISODES = UNCHOSEN = -1

# Where training has got to, so that it can pause in the middle of an episode.
CURSOR = np.dtype(
    [(name, "i8") for name in ("steps", "state", "start", "length", "collisions", "calm")]
    + [(name, "i8") for name in ("era", "settled_starts", "next_action")]
    + [(name, "f8") for name in ("total_reward", "alpha", "gamma", "epsilon")]
)


class Task(NamedTuple):
    outcomes: Outcomes
    choices: np.ndarray
    starts: np.ndarray
    cumulative: np.ndarray
    max_steps: int


class Recipe(NamedTuple):
    """The settings that the loop reads, by their names in TabularSettings."""

    method: int
    trace_decay: float
    planning: int
    alpha_end: float
    alpha_decay: float
    alpha_halving: float
    gamma_end: float
    gamma_decay: float
    epsilon_end: float
    epsilon_decay: float
    random_ties: bool
    until_settled: bool


class Memory(NamedTuple):
    """All that a tabular learner writes."""

    q: np.ndarray  # [states, actions]
    leaders: np.ndarray  # uint8 [states]: argmax_a Q, kept up by learn_q_with_four_actions alone
    visits: np.ndarray  # [states, actions]
    calm_in: np.ndarray  # int64 [starts]: the last era in which an episode from there was calm
    cursor: np.ndarray  # CURSOR [1]
    random: np.ndarray
    rows: np.ndarray
    tally: np.ndarray
    extras: Extras


@kernel
def learn(task: Task, recipe: Recipe, memory: Memory, last_step: int, last_episode: int) -> None:
    """Train up to a step or an episode, or until the table has settled if the recipe says so."""
    _learn(task, recipe, memory, last_step, last_episode, recipe.method, 0)


@kernel
def learn_q_with_four_actions(
    task: Task, recipe: Recipe, memory: Memory, last_step: int, last_episode: int
) -> None:
    """`learn` for the commonest case, in which constants let the compiler unroll and prune it."""
    _learn(task, recipe, memory, last_step, last_episode, Q, 4)


@inlined
def _learn(
    task: Task,
    recipe: Recipe,
    memory: Memory,
    last_step: int,
    last_episode: int,
    method: int,
    fixed: int,
) -> None:
    outcomes, q, random, at = task.outcomes, memory.q, memory.random, memory.cursor[0]
    width, extras, ties = fixed or q.shape[1], memory.extras, recipe.random_ties
    while at.steps < last_step and memory.tally[COUNT] < last_episode:
        if at.state == BETWEEN_EPISODES:
            at.start = sample_start(task.starts, task.cumulative, random)
            at.state, at.length, at.collisions = task.starts[at.start], 0, 0
            at.total_reward, at.calm, at.next_action = 0.0, True, UNCHOSEN
        state: Any = np.uint32(at.state)
        alpha, gamma, epsilon = at.alpha, at.gamma, at.epsilon
        total_reward, collisions, changed, explored = at.total_reward, 0, False, False
        taken, room = 0, min(task.max_steps - at.length, last_step - at.steps)
        ending = RUNNING
        while ending == RUNNING and taken < room:
            choices = fixed or task.choices[state]
            if method == SARSA and at.next_action != UNCHOSEN:
                action, by_chance = at.next_action, epsilon > 0
            else:
                best = _best(memory, state, choices, ties, fixed)
                action, by_chance = epsilon_greedy(best, choices, epsilon, random)
            outcome = sample(outcomes, state * width + action, random)
            reward, ending = sample_reward(outcomes, outcome, random), outcomes.ending[outcome]
            after = outcomes.next_state[outcome]

            rate = alpha
            if recipe.alpha_halving:
                halving, visits = recipe.alpha_halving, memory.visits[state, action]
                rate = max(recipe.alpha_end, alpha * halving / (halving + visits))
                memory.visits[state, action] += 1
            twin = int(roll(random) < 0.5) if method == DOUBLE_Q else 0
            discount = next_value = 0.0
            if ending == RUNNING:
                discount, onward = gamma, fixed or task.choices[after]
                if method == SARSA:
                    best = _best(memory, after, onward, ties, fixed)
                    at.next_action = epsilon_greedy(best, onward, epsilon, random)[0]
                    next_value = q[after, at.next_action]
                elif method == EXPECTED_SARSA:
                    next_value = expected_value(q, after, onward, epsilon)
                elif method == DOUBLE_Q:
                    next_value = double_value(extras.twins, twin, after, onward, random)
                else:
                    next_value = q[after, _best(memory, after, onward, False, fixed)]

            table = extras.twins[twin] if method == DOUBLE_Q else q
            before = table[state, action]
            if method == Q_LAMBDA and (
                at.length + taken == 0 or before < greedy(q, state, choices)[1]
            ):
                extras.used[0] = 0  # Watkins's rule: a trace stops at an action that is not greedy.
            updated = table[state, action] = td_update(before, reward, discount, next_value, rate)
            changed |= updated != before
            if fixed:
                memory.leaders[state] = greedy(q, state, fixed)[0]
            elif method == DOUBLE_Q:
                q[state, action] = (updated + extras.twins[1 - twin, state, action]) / 2
            elif method == Q_LAMBDA:
                fading = gamma * recipe.trace_decay
                spread_back(q, extras, state * width + action, updated - before, fading)
            elif method == DYNA_Q:
                remember(extras, state, action, reward, after, ending == RUNNING)
                for _ in range(recipe.planning):
                    changed |= plan(q, task.choices, extras, rate, gamma, random)

            explored |= by_chance
            total_reward += reward
            collisions += outcomes.collisions[outcome]
            state, taken = after, taken + 1

        at.state, at.total_reward = state, total_reward
        at.steps += taken
        at.length += taken
        at.collisions += collisions
        at.calm &= not (changed or explored)
        if changed:
            at.era, at.settled_starts = at.era + 1, 0
        if ending != RUNNING or at.length == task.max_steps:
            _end_episode(recipe, memory, at, ending)
            if recipe.until_settled and at.settled_starts == len(task.starts):
                return


@inlined
def _best(memory: Memory, state: int, choices: int, random_ties: bool, fixed: int) -> int:
    if random_ties:
        return greedy_at_random(memory.q, state, choices, memory.random)
    # With the argmax kept ready, a step need not wait for it.
    return memory.leaders[state] if fixed else greedy(memory.q, state, choices)[0]


@inlined
def _end_episode(recipe: Recipe, memory: Memory, at: Record, ending: int) -> None:
    """Record the episode and move the schedules on.

    An era lasts while the table does not change. It has settled once every start has had a calm
    episode, one that was greedy throughout, in the same era.
    """
    figures = (at.total_reward, at.length, ending == GOAL, at.collisions, at.epsilon, np.nan)
    record(memory.rows, memory.tally, at.steps, *figures)
    if recipe.until_settled and at.calm and memory.calm_in[at.start] != at.era:
        memory.calm_in[at.start] = at.era
        at.settled_starts += 1
    at.state = BETWEEN_EPISODES
    at.alpha = _fall(at.alpha, recipe.alpha_end, recipe.alpha_decay)
    at.epsilon = _fall(at.epsilon, recipe.epsilon_end, recipe.epsilon_decay)
    if recipe.gamma_decay < 1:
        at.gamma = 1 - _fall(1 - at.gamma, 1 - recipe.gamma_end, recipe.gamma_decay)


@inlined
def _fall(value: float, end: float, decay: float) -> float:
    # Stopping at a tiny value keeps clear of subnormal numbers, which are slow.
    return max(min(end, value), value * decay if value > 1e-30 else 0.0)
