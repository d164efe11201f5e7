"""Playing one round of episodes: go to somewhere new by the model, and carry on from there."""

from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parqour._util.arrays import Bools, Floats, Ints
from parqour.agents.planner.memory import Hops
from parqour.agents.planner.model import (
    ENDING,
    FELL,
    GOES_ON,
    OUTCOME,
    REWARD,
    TIME_PASSING,
    UP,
    beat_of,
    going_on,
)
from parqour.agents.planner.planning import Plan, in_order, route_to
from parqour.agents.planner.scene import PHASE, STAGE, Scene, X, Y, Z, state_sizes
from parqour.envs.base import Slots
from parqour.mdp.terminations import RUNNING
from parqour.worlds.course.rules.state import NONE


class Played(NamedTuple):
    """The steps of a round, episode by episode."""

    episode: Ints
    reward: Floats
    collisions: Ints
    termination: Ints
    hops: Hops
    step_of_hop: Ints
    touched: Ints  # [hops]: the set of rewarding blocks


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

    log, trails, state, going = [], [], start, np.ones(episodes, bool)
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

        counts, trail = np.where(going, info["hops"][:episodes], 0), info["trail"][:episodes]
        trails.append(trail[np.arange(trail.shape[1]) < counts[:, None]])
        results = (counts, reward, info["collisions"], termination)
        taken = (np.arange(episodes), state, action, *(one[:episodes] for one in results))
        log.append([one[going] for one in taken])
        state = state.copy()
        state[going] = _states_at(trails[-1][counts[going].cumsum() - 1], (step + 1) % sizes[PHASE])
        if not (going := going & (termination[:episodes] == RUNNING)).any():
            break

    columns = [np.concatenate(column) for column in zip(*log, strict=True)]
    episode, state, action, counts, reward, collisions, termination = columns
    of_hop, order = np.arange(len(counts)).repeat(counts), episode.argsort(kind="stable")
    began = scene[episode][of_hop], state[of_hop], action[of_hop]
    joined: NDArray[np.void] = np.concatenate(trails)
    hops = hops_of(joined, counts, *began, count, sizes[PHASE])
    steps = episode[order], reward[order], collisions[order], termination[order]
    return Played(*steps, hops, order.argsort()[of_hop], joined["touched"])


def hops_of(
    trail: NDArray[np.void],
    counts: Ints,
    scene: Ints,
    start: Ints,
    action: Ints,
    actions: int,
    phases: int,
) -> Hops:
    """Return what hops did, in terms that hold anywhere on a course.

    Args:
        trail: HOP [hops], of one step after another.
        counts: [steps]: how many each has.
        scene, start, action: [hops]: those of each one's step.
    """
    firsts = counts.cumsum() - counts

    def before(values: np.ndarray, at_first: object = 0) -> np.ndarray:
        earlier = np.roll(values, 1, axis=0)
        earlier[firsts] = at_first
        return earlier

    after = _states_at(trail, (start[:, PHASE] + trail["advanced"]) % phases)
    state, local = before(after, start[firsts]), trail["reward"] - trail["checkpoint_reward"]
    fell, ended = trail["falls"] > before(trail["falls"]), trail["termination"] != RUNNING
    outcome = np.zeros((len(trail), OUTCOME))
    outcome[:, :ENDING] = moved = (after - state)[:, Y : X + 1] * ~fell[:, None]
    outcome[ended, UP] = 0
    outcome[:, ENDING] = np.where(fell & ~ended, FELL, trail["termination"])
    outcome[:, REWARD] = (local - before(local)).round(10)  # Sums differ in their last bits.
    outcome[:, GOES_ON] = trail["gliding"]

    follows = before(trail["gliding"])
    begun = (~follows).cumsum()
    beat = beat_of(action, begun - begun[firsts].repeat(counts), actions)
    cause = np.where(trail["advanced"], TIME_PASSING, beat)
    cause[follows] = going_on(*before(moved)[follows, 1:].T)
    return Hops(scene, state, cause, outcome + 0.0)  # -0.0 differs from 0.0 in its bytes.


def _states_at(trail: NDArray[np.void], phase: Ints | int) -> Ints:
    states = np.empty((len(trail), 5), np.int32)
    states[:, STAGE], states[:, PHASE] = trail["checkpoints"], phase
    states[:, Y], states[:, Z], states[:, X] = trail["y"], trail["z"], trail["x"]
    return states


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
            own, greedy = in_order(*plan.steps)
            keys.append(own + np.int64(index * stride))
            actions.append(greedy)
    return np.concatenate(keys), np.concatenate(actions)
