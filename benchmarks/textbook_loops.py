"""The tabular algorithms of a first course, and their classic bugs, written apart from ours."""

from typing import NamedTuple

import numpy as np
from numba import njit

METHODS = (
    "Q-learning",
    "SARSA",
    "expected SARSA",
    "double Q, mean",
    "double Q, sum",
    "Monte Carlo",
    "4-step SARSA",
    "SARSA(lambda)",
    "Q-learning with replay",
    "softmax SARSA",
)
Q, SARSA, EXPECTED, DOUBLE, DOUBLE_SUM, MONTE_CARLO, N_STEP, TRACES, REPLAY, SOFTMAX = range(10)
NO_BUG, READS_TERMINAL_ROW, READS_NEXT_START, ARGMAX, CURRENT_STATE, NO_MINUS_Q = range(6)


class Loop(NamedTuple):
    method: int
    gamma: float
    episodes: int
    alpha: float
    alpha_power: float  # If it is not 0, alpha is 1 / visits ** alpha_power.
    alpha_end: float  # Alpha and epsilon move geometrically to their ends.
    epsilon: float
    epsilon_end: float
    initial: float
    spread: float  # Of uniform noise in the first values.
    random_ties: bool
    stops_at_limit: bool  # Whether the time limit counts as termination, as with Gym's `done`.
    seed: int
    bug: int = NO_BUG


def learn(mdp, loop, most_steps=400_000):
    """Return the loop's table. Every state that an episode acts in must have every action."""
    outcomes = mdp.outcomes
    model = outcomes.first, outcomes.probability, outcomes.next_state, outcomes.reward, mdp.goes_on
    starts = mdp.starts, np.cumsum(mdp.start_chances)
    shape, random = mdp.available.shape, np.random.default_rng(loop.seed)
    return _episodes(model, starts, shape, mdp.max_steps, most_steps, loop, random)


@njit(cache=True)
def _start(starts, random):
    return starts[0][min(np.searchsorted(starts[1], random.random()), len(starts[0]) - 1)]


@njit(cache=True)
def _step(model, pair, random):
    first, probability, next_state, reward, goes_on = model
    way, left = first[pair], random.random()
    while way < first[pair + 1] - 1 and left >= probability[way]:
        way, left = way + 1, left - probability[way]
    return next_state[way], reward[way], not goes_on[way]


@njit(cache=True)
def _choose(row, epsilon, loop, random):
    if loop.method == SOFTMAX:
        heat = epsilon * (row.max() - row.min()) + 1e-12
        return np.argmax(row / heat - np.log(-np.log(random.random(len(row)))))
    if random.random() < epsilon:
        return int(random.random() * len(row))
    best, ties = 0, 1
    for action in range(1, len(row)):
        if row[action] > row[best]:
            best, ties = action, 1
        elif row[action] == row[best] and loop.random_ties:
            ties += 1
            best = action if random.random() * ties < 1 else best
    return best


@njit(cache=True)
def _rate(visits, alpha, loop):
    return visits**-loop.alpha_power if loop.alpha_power else alpha


@njit(cache=True)
def _move(q, visits, state, action, target, alpha, loop):
    visits[state, action] += 1
    rate = _rate(visits[state, action], alpha, loop)
    q[state, action] += rate * (target - (0.0 if loop.bug == NO_MINUS_Q else q[state, action]))


@njit(cache=True)
def _episodes(model, starts, shape, limit, most_steps, loop, random):
    q = loop.initial + loop.spread * random.random(shape)
    twins, visits = np.stack((q, q)), np.zeros((2, *shape))
    # Every step so far: its state, action, next state and whether it ended; and its reward.
    past, rewards = np.zeros((most_steps + limit, 4), np.int64), np.zeros(most_steps + limit)
    method, gamma, now = loop.method, loop.gamma, 0
    for episode in range(loop.episodes):
        progress = max(episode / loop.episodes, now / most_steps)
        if progress >= 1:
            break
        alpha = loop.alpha * (loop.alpha_end / loop.alpha) ** progress
        epsilon = loop.epsilon and loop.epsilon * (loop.epsilon_end / loop.epsilon) ** progress
        state, began = _start(starts, random), now
        action, ended = _choose(q[state], epsilon, loop, random), False
        while not ended and now - began < limit:
            after, reward, ended = _step(model, state * shape[1] + action, random)
            ended |= loop.stops_at_limit and now - began == limit - 1
            past[now, 0], past[now, 1], past[now, 2], past[now, 3] = state, action, after, ended
            rewards[now], now = reward, now + 1
            following = _choose(q[after], epsilon, loop, random)
            discount = 0.0 if ended else gamma
            if method in (Q, REPLAY):
                onward = discount * q[after].max()
                if ended and loop.bug == READS_TERMINAL_ROW:
                    onward = gamma * q[after].max()
                elif ended and loop.bug == READS_NEXT_START:
                    onward = gamma * q[_start(starts, random)].max()
                elif loop.bug == ARGMAX:
                    onward = discount * q[after].argmax()
                elif loop.bug == CURRENT_STATE:
                    onward = discount * q[state].max()
                _move(q, visits[0], state, action, reward + onward, alpha, loop)
                for _ in range(3 if method == REPLAY else 0):
                    t = int(random.random() * now)
                    target = rewards[t] + (0.0 if past[t, 3] else gamma * q[past[t, 2]].max())
                    _move(q, visits[0], past[t, 0], past[t, 1], target, alpha, loop)
            elif method == EXPECTED:
                onward = (1 - epsilon) * q[after].max() + epsilon * q[after].mean()
                _move(q, visits[0], state, action, reward + discount * onward, alpha, loop)
            elif method in (DOUBLE, DOUBLE_SUM):
                one = int(random.random() < 0.5)
                target = reward + discount * twins[1 - one, after, twins[one, after].argmax()]
                _move(twins[one], visits[one], state, action, target, alpha, loop)
                q[state, action] = (twins[0, state, action] + twins[1, state, action]) / 2
            elif method == N_STEP:
                target = discount * q[after, following]
                for t in range(now - 1, max(began, now - 4) - 1, -1):
                    target += rewards[t]
                    if ended or t == now - 4:
                        _move(q, visits[0], past[t, 0], past[t, 1], target, alpha, loop)
                    target *= gamma
            elif method != MONTE_CARLO:
                target = reward + discount * q[after, following]
                error = target - q[state, action]
                _move(q, visits[0], state, action, target, alpha, loop)
                for t in range(now - 2, max(began, now - 12) - 1, -1):
                    if method == TRACES and not _recurs(past, t, now):  # A replacing trace.
                        rate = _rate(visits[0, past[t, 0], past[t, 1]], alpha, loop)
                        q[past[t, 0], past[t, 1]] += rate * error * (0.7 * gamma) ** (now - 1 - t)
            if method in (Q, REPLAY, EXPECTED, DOUBLE, DOUBLE_SUM):
                following = _choose(q[after], epsilon, loop, random)
            state, action = after, following
        total = 0.0
        for t in range(now - 1, began - 1 if method == MONTE_CARLO else now, -1):
            total = rewards[t] + gamma * total
            _move(q, visits[0], past[t, 0], past[t, 1], total, alpha, loop)
    return 2 * q if method == DOUBLE_SUM else q


@njit(cache=True)
def _recurs(past, t, now):
    for later in range(t + 1, now):
        if past[later, 0] == past[t, 0] and past[later, 1] == past[t, 1]:
            return True
    return False
