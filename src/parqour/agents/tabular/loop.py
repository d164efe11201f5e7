"""The loop of tabular learning: choose an action, take it, learn from it, and end the episode."""

from typing import Any, NamedTuple

import numpy as np

from parqour._util.arrays import Floats, Ints
from parqour._util.compiled import Record, call_back, inlined, kernel
from parqour.agents.history import COUNT, record
from parqour.agents.tabular.action_selection import epsilon_greedy, greedy, greedy_at_random
from parqour.agents.tabular.memory import (
    BETWEEN_EPISODES,
    DOUBLE_Q,
    EXPECTED_SARSA,
    OWN,
    OWN_ON_POLICY,
    Q_LAMBDA,
    SARSA,
    UNCHOSEN,
    Q,
    Recipe,
    TabularMemory,
    Transition,
)
from parqour.agents.tabular.updates import (
    double_q,
    dyna_q,
    expected_sarsa,
    q_lambda,
    q_learning,
    sarsa,
)
from parqour.mdp.mdp import Outcomes, sample, sample_reward, sample_start
from parqour.mdp.terminations import GOAL, RUNNING


class Task(NamedTuple):
    outcomes: Outcomes
    starts: Ints
    cumulative: Floats
    max_steps: int


class Hyperparameters(NamedTuple):
    """The learner within one episode. If it is not 0, every state has `width` actions."""

    method: int
    width: int
    alpha: float
    gamma: float
    epsilon: float


@kernel
def learn(
    task: Task, recipe: Recipe, memory: TabularMemory, last_step: int, last_episode: int
) -> None:
    """Train up to a step or an episode, or until the table has settled if the recipe says so."""
    _learn(task, recipe, memory, last_step, last_episode, recipe.method, 0)


@kernel
def learn_q_with_four_actions(
    task: Task, recipe: Recipe, memory: TabularMemory, last_step: int, last_episode: int
) -> None:
    """`learn` for the commonest case, in which constants let the compiler unroll and prune it."""
    _learn(task, recipe, memory, last_step, last_episode, Q, 4)


@inlined
def _learn(
    task: Task,
    recipe: Recipe,
    memory: TabularMemory,
    last_step: int,
    last_episode: int,
    method: int,
    width: int,
) -> None:
    outcomes, random, at = task.outcomes, memory.random, memory.cursor[0]
    stride = width or memory.q.shape[1]
    while at.steps < last_step and memory.tally[COUNT] < last_episode:
        if at.state == BETWEEN_EPISODES:
            at.start = sample_start(task.starts, task.cumulative, random)
            begin_episode(memory, method, task.starts[at.start])
        agent = Hyperparameters(method, width, at.alpha, at.gamma, at.epsilon)
        state: Any = np.uint32(at.state)
        total_reward, collisions, changed, explored = at.total_reward, 0, False, False
        taken, room = 0, min(task.max_steps - at.length, last_step - at.steps)
        termination = RUNNING
        while termination == RUNNING and taken < room:
            action, by_chance = choose_action(agent, recipe, memory, state)
            outcome = sample(outcomes, state * stride + action, random)
            reward, termination = (
                sample_reward(outcomes, outcome, random),
                outcomes.termination[outcome],
            )
            next_state = outcomes.next_state[outcome]
            changed |= update(agent, recipe, memory, state, action, reward, next_state, termination)
            explored |= by_chance
            total_reward += reward
            collisions += outcomes.collisions[outcome]
            state, taken = next_state, taken + 1

        at.state, at.total_reward = state, total_reward
        at.steps += taken
        at.length += taken
        at.collisions += collisions
        at.calm &= not (changed or explored)
        if changed:
            at.era, at.settled_starts = at.era + 1, 0
        if termination != RUNNING or at.length == task.max_steps:
            _count_if_calm(recipe, memory, at)
            end_episode(recipe, memory, termination)
            if recipe.until_settled and at.settled_starts == len(task.starts):
                return


@inlined
def choose_action(
    agent: Hyperparameters, recipe: Recipe, memory: TabularMemory, state: int
) -> tuple[int, bool]:
    """Return an epsilon-greedy action, and whether it may be a random one."""
    if _is_on_policy(agent) and memory.cursor[0].next_action != UNCHOSEN:
        return memory.cursor[0].next_action, agent.epsilon > 0
    choices = agent.width or memory.choices[state]
    if recipe.random_ties:
        best = greedy_at_random(memory.q, state, choices, memory.random)
    else:
        best = _best_action(agent, memory, state)
    return epsilon_greedy(best, choices, agent.epsilon, memory.random)


@inlined
def _is_on_policy(agent: Hyperparameters) -> bool:
    """Whether it chooses its next action before it learns from a step."""
    return agent.method == SARSA or agent.method == OWN_ON_POLICY


@inlined
def _best_action(agent: Hyperparameters, memory: TabularMemory, state: int) -> int:
    """Where the argmax is kept ready, a step need not wait for it."""
    return (
        memory.leaders[state] if agent.width else greedy(memory.q, state, memory.choices[state])[0]
    )


@inlined
def update(
    agent: Hyperparameters,
    recipe: Recipe,
    memory: TabularMemory,
    state: int,
    action: int,
    reward: float,
    next_state: int,
    termination: int,
) -> bool:
    """Learn from one step by the agent's method. Return whether any value changed."""
    q, alpha, gamma = memory.q, agent.alpha, agent.gamma
    if recipe.alpha_halving:
        halving, visits = recipe.alpha_halving, memory.visits[state, action]
        alpha = max(recipe.alpha_end, alpha * halving / (halving + visits))
        memory.visits[state, action] += 1
    step = Transition(state, action, reward, next_state, termination != RUNNING)
    choices = agent.width or memory.choices[next_state]
    if agent.method == Q:
        changed = q_learning(q, step, _best_action(agent, memory, next_state), alpha, gamma)
        if agent.width:
            memory.leaders[state] = greedy(q, state, agent.width)[0]
        return changed
    at = memory.cursor[0]
    if _is_on_policy(agent):
        at.next_action = UNCHOSEN
        if not step.terminated:
            at.next_action = choose_action(agent, recipe, memory, next_state)[0]
    if agent.method == SARSA:
        return sarsa(q, step, at.next_action, alpha, gamma)
    if agent.method >= OWN:
        told = (np.int64(state), np.int64(action), reward, np.int64(next_state))
        rates = (np.int64(step.terminated), alpha, gamma, agent.epsilon, max(0, at.next_action))
        return call_back(recipe.rule, told + rates) != 0
    if agent.method == EXPECTED_SARSA:
        return expected_sarsa(q, step, choices, agent.epsilon, alpha, gamma)
    if agent.method == DOUBLE_Q:
        return double_q(memory, step, choices, alpha, gamma)
    if agent.method == Q_LAMBDA:
        return q_lambda(memory, step, choices, recipe.trace_decay, alpha, gamma)
    return dyna_q(memory, step, choices, recipe.planning, alpha, gamma)


@inlined
def begin_episode(memory: TabularMemory, method: int, state: int) -> None:
    at = memory.cursor[0]
    at.state, at.length, at.collisions = state, 0, 0
    at.total_reward, at.calm, at.next_action = 0.0, True, UNCHOSEN
    if method == Q_LAMBDA:
        memory.used[0] = 0


@inlined
def end_episode(recipe: Recipe, memory: TabularMemory, termination: int) -> None:
    """Record the episode and move the schedules on."""
    at = memory.cursor[0]
    at.total_reward -= recipe.goal_bonus * (termination == GOAL)  # It was the learner's alone.
    figures = (at.total_reward, at.length, termination == GOAL, at.collisions, at.epsilon, np.nan)
    record(memory.rows, memory.tally, at.steps, *figures)
    at.state = BETWEEN_EPISODES
    at.alpha = _decay_step(at.alpha, recipe.alpha_end, recipe.alpha_decay)
    at.epsilon = _decay_step(at.epsilon, recipe.epsilon_end, recipe.epsilon_decay)
    if recipe.gamma_decay < 1:
        at.gamma = 1 - _decay_step(1 - at.gamma, 1 - recipe.gamma_end, recipe.gamma_decay)


@inlined
def _count_if_calm(recipe: Recipe, memory: TabularMemory, at: Record) -> None:
    """An era lasts while the table does not change. It has settled once every start has had a calm
    episode, one that was greedy throughout, in the same era.
    """
    if recipe.until_settled and at.calm and memory.calm_in[at.start] != at.era:
        memory.calm_in[at.start] = at.era
        at.settled_starts += 1


@inlined
def _decay_step(value: float, end: float, decay: float) -> float:
    # Stopping at a tiny value keeps clear of subnormal numbers, which are slow.
    return max(min(end, value), value * decay if value > 1e-30 else 0.0)
