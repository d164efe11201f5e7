"""One layout of a course as an MDP, made by trying every action with the engine's own step."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parqour._util.arrays import Floats, Ints
from parqour._util.compiled import kernel
from parqour.mdp.mdp import Mdp, Outcomes, TooManyStatesError
from parqour.mdp.terminations import RUNNING
from parqour.worlds.course.layouts.factory import Factory
from parqour.worlds.course.rules.batch import Batch
from parqour.worlds.course.rules.keys import from_key, move_to, to_key
from parqour.worlds.course.rules.state import RUNNER, Layout, Rules
from parqour.worlds.course.rules.step import step

MAX_PAIRS = 50_000_000


class CourseMdp(NamedTuple):
    mdp: Mdp
    keys: Ints  # int32 [states]: each state in the engine's terms; see `rules.keys`


def course_mdp(factory: Factory, layout: int) -> CourseMdp:
    return slot_mdp(Batch.of(factory, [layout]), 0)


def slot_mdp(batch: Batch, slot: int) -> CourseMdp:
    """Return the MDP of all that can follow for a slot's runners, each as if it were alone.

    Its first states, which are its starts, are where those runners are now.
    """
    factory, rules = batch.factory, batch.rules
    actions = len(rules.actions)
    room = min(factory.key_count, MAX_PAIRS // actions)
    # Only the pages that get written take up memory.
    keys, state_of = np.empty(room, np.int32), np.zeros(factory.key_count, np.int32)
    found = [np.empty(room * actions, kind) for kind in (np.int32, float, np.int8, np.int8)]
    starts = batch.keys.reshape(batch.runners.shape)[slot]
    keys[: len(starts)] = starts
    tools = np.zeros(1, RUNNER), np.arange(actions)
    states = _explore(
        rules,
        batch.layout(slot),
        *tools,
        len(starts),
        state_of,
        keys,
        *found,
    )
    if not states:
        raise TooManyStatesError(f"a layout has over {room:,} states, too many to solve.")
    pairs = states * actions
    outcomes = Outcomes(
        np.arange(pairs + 1, dtype=np.int32),
        np.ones(pairs),
        *(array[:pairs].copy() for array in found),
    )
    mdp = Mdp(
        outcomes,
        choices=np.full(states, actions, np.int32),
        starts=np.arange(len(starts), dtype=np.int32),
        start_chances=np.full(len(starts), 1 / len(starts)),
        gamma=factory.course.gamma,
        max_steps=factory.time_limit,
        has_goal=True,
        breadth_first=True,
        reward_bound=_reward_bound(rules),
    )
    return CourseMdp(mdp, keys[:states].copy())


def _reward_bound(rules: Rules) -> float | None:
    gains = rules.blocks[rules.blocks["reward"] > 0]
    per_action = rules.actions["reward"] + max(rules.command_reward, rules.fall_reward, 0)
    if (gains["termination"] == RUNNING).any() or (per_action > 0).any():
        return None
    once = np.append(rules.checkpoints.each["reward"], rules.place_rewards[:1])
    return float(gains["reward"].sum() + once.clip(0).sum())


@kernel
def _explore(
    rules: Rules,
    layout: Layout,
    runners: NDArray[np.void],
    actions: Ints,
    starts: int,
    state_of: Ints,
    keys: Ints,
    next_state: Ints,
    reward: Floats,
    termination: Ints,
    collisions: Ints,
) -> int:
    """Search breadth first from the first `starts` keys, and write the last five arrays.

    `state_of` starts zeroed and holds each key's state plus 1. Return how many states there are,
    or 0 if `keys` cannot hold them.
    """
    runner = runners[0]
    for state in range(starts):
        state_of[keys[state]] = state + 1
    state, states = 0, starts
    while state < states:
        phase = from_key(rules, layout, keys[state], runner)
        x, y, z, checkpoints = runner.x, runner.y, runner.z, runner.checkpoints
        for action in range(len(actions)):
            move_to(runner, x, y, z, checkpoints)
            after = step(
                rules, layout, phase, runners, actions[action : action + 1], 1, runners[:0]
            )
            key = to_key(rules, layout, after, runner)
            if runner.termination == RUNNING and not state_of[key]:
                if states == len(keys):
                    return 0
                keys[states] = key
                states += 1
                state_of[key] = states
            pair = state * len(actions) + action
            next_state[pair] = state_of[key] - 1 if runner.termination == RUNNING else state
            reward[pair], termination[pair] = runner.reward, runner.termination
            collisions[pair] = runner.collisions
        state += 1
    return states
