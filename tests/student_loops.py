"""Q-learning as a student would write it, with a switch for each classic bug."""

import random
from functools import cache

import gymnasium
import numpy as np

import parqour


@cache
def model_of(name):
    world = parqour.load(name)
    env = gymnasium.make("parqour/World-v0", world=world).unwrapped
    return world, env.P, env.initial_state_distrib.tolist(), env.spec.max_episode_steps


def q_learning(
    name, episodes=1500, alpha=0.3, epsilon=0.2, gamma=None, initial=0.0, seed=0, bug=None
):
    world, table, starts, limit = model_of(name)
    gamma, rng = world.gamma if gamma is None else gamma, random.Random(seed)
    states, actions = range(len(table)), range(len(table[0]))
    q = [[initial for _ in actions] for _ in states]
    for _ in range(episodes):
        state = rng.choices(states, starts)[0]
        for _ in range(limit):
            best = max(q[state])
            ties = [a for a in actions if q[state][a] == best]
            action = rng.choice(actions if rng.random() < epsilon else ties)
            ways = table[state][action]
            _, after, reward, ended = rng.choices(ways, [way[0] for way in ways])[0]
            if ended and bug == "reads the next start":
                after = rng.choices(states, starts)[0]
            onward = 0 if ended and not bug else max(q[after])
            q[state][action] += alpha * (reward + gamma * onward - q[state][action])
            state = after
            if ended:
                break
    return np.array(q)
