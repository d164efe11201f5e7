"""Other people's envs, each with a trait that has misled a grade. Use as gym:their_envs:ID."""

import random

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers
from gymnasium.envs.toy_text import FrozenLakeEnv


class CostlyLake(FrozenLakeEnv):
    """-1 a step, -10 in a hole and +10 at the goal. The optimum is 5."""

    def step(self, action):
        state, reward, ended, cut, info = super().step(action)
        return state, 10.0 if reward else -10.0 if ended else -1.0, ended, cut, info


class Tiring(gymnasium.Wrapper):
    """Steps cost something only after the fiftieth."""

    def reset(self, **options):
        self.count = 0
        return super().reset(**options)

    def step(self, action):
        state, reward, *rest = super().step(action)
        self.count += 1
        return state, reward - (self.count > 50), *rest


class Deadline(Tiring):
    """The goal is worth nothing after the sixtieth step."""

    def step(self, action):
        state, reward, *rest = self.env.step(action)
        self.count += 1
        return state, reward * (self.count <= 60), *rest


class Bandit(gymnasium.Env):
    """Arms that are drawn with its own unseeded generator, as it is made or at its first reset."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(5)

    def __init__(self, lazy=False):
        self.random = random.Random()
        self.arms = None if lazy else self.random.sample(range(1000), 5)

    def reset(self, *, seed=None, options=None):
        self.arms = self.arms or np.random.default_rng().choice(1000, 5).tolist()
        return 0, {}

    def step(self, action):
        return 0, self.arms[action] + self.random.random() / 10, True, False, {}


class Line(gymnasium.Env):
    """States 10 to 13, and actions -1, 0 and 1. A step costs 1, and state 13 pays 10."""

    observation_space, action_space = spaces.Discrete(4, start=10), spaces.Discrete(3, start=-1)
    still_open = 0

    def __init__(self, published=False):
        Line.still_open += 1
        if published:
            self.initial_state_distrib = [1, 0, 0, 0]
            self.P = {s: {a: [(1, *self.rule(s, a))] for a in (-1, 0, 1)} for s in range(10, 13)}

    def rule(self, state, action):
        after = max(10, state + action)
        return after, 10 if after == 13 else -1, after == 13

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = 10
        return self.at, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.at, reward, ended = self.rule(self.at, action)
        return self.at, reward, ended, False, {}

    def close(self):
        Line.still_open -= 1


class Doors(gymnasium.Env):
    """Three rooms of four doors, which cost 1 to 4. Two are locked at random, and raise."""

    observation_space, action_space = spaces.Discrete(4), spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.room = 0
        return self.room, self.lock()

    def lock(self):
        self.mask = self.np_random.permutation(np.int8([1, 1, 0, 0]))
        return {"action_mask": self.mask}

    def step(self, action):
        assert self.mask[action], "locked"
        self.room += 1
        return self.room, -1 - action, self.room == 3, False, self.lock()


def lake(**options):
    return FrozenLakeEnv(**{"is_slippery": False} | options)


def lying_about_chance():
    env = lake(is_slippery=True)
    real = lake(is_slippery=True, success_rate=0.45)
    env.step, env.reset = real.step, real.reset
    return env


def unseedable():
    cells = random.SystemRandom().choices("FH", k=62)
    return lake(desc=np.array(["S", *cells, "G"]).reshape(8, 8).tolist())


for name, make in {
    "Costly": lambda: CostlyLake(is_slippery=False),
    "Reversed": lambda: wrappers.TransformAction(lake(), lambda action: 3 - action, None),
    "Sticky": lambda: wrappers.StickyAction(lake(), 0.3),
    "Tiring": lambda: Tiring(lake()),
    "Deadline": lambda: Deadline(lake(is_slippery=True)),
    "Bandit": Bandit,
    "Options": lambda noise=0.1, cost=0: lake(
        is_slippery=True, success_rate=1 - noise, reward_schedule=(1, 0, -cost)
    ),
    "Lying": lying_about_chance,
    "RichGoal": lambda: wrappers.TransformReward(
        lake(map_name="8x8", is_slippery=True), lambda r: 5 * r
    ),
    "Harmless": lambda: wrappers.RecordEpisodeStatistics(lake()),
    "RandomMap": lambda: lake(map_name=None),
    "Unseedable": unseedable,
    "Line": Line,
    "Doors": Doors,
}.items():
    gymnasium.register(f"{name}-v0", make, max_episode_steps=100)
