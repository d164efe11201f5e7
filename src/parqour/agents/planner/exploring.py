"""Playing one round of episodes: go to somewhere new by the model, and carry on from there."""

from math import prod
from typing import NamedTuple

import numpy as np

from parqour.agents.planner.memory import Steps
from parqour.agents.planner.model import ENDING, FELL, REWARD, UP
from parqour.agents.planner.planning import Plan, route_to
from parqour.agents.planner.scene import PHASE, STAGE, Scene, X, Y, state_sizes
from parqour.arrays import Bools, Floats, Info, Ints
from parqour.envs.base import Slots
from parqour.sim.state import NONE
from parqour.worlds.schema import RUNNING


class Played(NamedTuple):
    """The steps of a round, episode by episode."""

    steps: Steps
    episode: Ints
    reward: Floats
    collisions: Ints


def play_round(
    slots: Slots,
    episodes: int,
    scenes: list[Scene],
    plans: list[Plan],
    epsilon: float,
    random: np.random.Generator,
) -> Played:
    """Play the first `episodes` slots, which have just started on the scenes in turn.

    The first episode on each scene is greedy. Each other one makes for a state drawn evenly from
    those that the model can reach, and is epsilon-greedy from there. So all of a course is tried,
    whichever way its finish lies. Where the model knows no way to a goal, actions are random.

    The scenes hold the movers' whole period, so `info` tells all that a new observation would.
    """
    sizes, count = state_sizes(scenes[0]), int(slots.action_space.n)
    scene, exploring = np.arange(episodes) % len(scenes), np.arange(episodes) >= len(scenes)
    routes = _routes_out(plans, scene, exploring, count, random)
    keys, greedy = _joined_lookup(plans, prod(sizes))
    start = np.array([plans[one].graph.states[0] for one in scene])
    origin = start[:, Y : X + 1] - _position(slots.describe(), episodes)

    log, state, going = [], start, np.ones(episodes, bool)
    chosen = np.zeros(slots.count, np.int64)
    for step in range(slots.time_limit):
        key = np.ravel_multi_index(tuple(state.T), sizes, mode="clip") + scene * prod(sizes)
        place = keys.searchsorted(key).clip(max=len(keys) - 1)
        at_random = (keys[place] != key) | (exploring & (random.random(episodes) < epsilon))
        action = np.where(at_random, random.integers(count, size=episodes), greedy[place])
        if step < len(routes):
            action = np.where(routes[step] == NONE, action, routes[step])
        chosen[:episodes] = action
        reward, termination, info = slots.step(chosen)

        described, after = slots.describe(), np.empty_like(state)
        after[:, STAGE], after[:, PHASE] = (
            described["checkpoints"][:episodes],
            (step + 1) % sizes[PHASE],
        )
        after[:, Y : X + 1] = origin + _position(described, episodes)
        results = (
            reward,
            termination,
            info["falls"],
            info["collisions"],
            info["checkpoint_reward"],
        )
        taken = (np.arange(episodes), state, action, after, *(one[:episodes] for one in results))
        log.append([one[going] for one in taken])
        state, going = after, going & (termination[:episodes] == RUNNING)
        if not going.any():
            break

    order = np.concatenate([entry[0] for entry in log]).argsort(kind="stable")
    episode, state, action, after, reward, termination, falls, collisions, stated = (
        np.concatenate(column)[order] for column in zip(*log, strict=True)
    )
    outcome = outcomes_of(state, after, reward - stated, termination, falls > 0)
    return Played(Steps(scene[episode], state, action, outcome), episode, reward, collisions)


def outcomes_of(state: Ints, after: Ints, reward: Floats, termination: Ints, fell: Bools) -> Floats:
    """Return [steps, 5]: what steps did, in terms that hold anywhere on a course."""
    outcome, ended = np.empty((len(state), 5)), termination != RUNNING
    outcome[:, :ENDING] = (after - state)[:, Y : X + 1] * ~fell[:, None]
    outcome[ended, UP] = 0
    outcome[:, ENDING] = np.where(fell & ~ended, FELL, termination)
    outcome[:, REWARD] = reward.round(10)  # Sums of fractions differ in their last bits.
    return outcome + 0.0  # And -0.0 differs from 0.0 in its bytes.


def _position(info: Info, episodes: int) -> Ints:
    """Return [episodes, 3]: y, z and x."""
    return info["position"][:episodes, [1, 2, 0]].astype(np.int32)


def _routes_out(
    plans: list[Plan], scene: Ints, exploring: Bools, actions: int, random: np.random.Generator
) -> Ints:
    """Return [steps, episodes]: the actions that each episode starts with, and then NONE."""
    targets = random.integers([len(plans[one].values) for one in scene]) * exploring
    routes = [
        route_to(plans[one].graph.reached_by, actions, target)
        for one, target in zip(scene, targets, strict=True)
    ]
    padded = np.full((max(map(len, routes)), len(routes)), NONE)
    for episode, route in enumerate(routes):
        padded[: len(route), episode] = route
    return padded


def _joined_lookup(plans: list[Plan], stride: int) -> tuple[Ints, Ints]:
    keys: list[Ints] = [np.array([NONE])]
    actions: list[Ints] = [np.zeros(1, np.int8)]
    for index, plan in enumerate(plans):
        if plan.sees_goal:
            own, greedy = plan.lookup()
            keys.append(own + np.int64(index * stride))
            actions.append(greedy)
    return np.concatenate(keys), np.concatenate(actions)
