"""The MDP of a Gymnasium env that publishes one as `P`, if its real steps bear it out."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from parqour.errors import InputError
from parqour.mdp.lists import Outcome, mdp_from
from parqour.mdp.mdp import Mdp
from parqour.mdp.terminations import FAIL, GOAL, RUNNING
from parqour.worlds.gym.audit import Audit, MismatchError
from parqour.worlds.gym.schema import GymWorld, for_each_env

_STARTS = ("initial_state_distrib", "isd")
Transitions = dict[tuple[int, float, bool], float]  # (next state, reward, terminated) -> its chance


def has_true_mdp(world: GymWorld) -> bool:
    return isinstance(_audited(world), Mdp)


def gym_mdp(world: GymWorld) -> Mdp:
    if isinstance(found := _audited(world), Mdp):
        return found
    raise InputError(
        f"this env has no MDP, and so no exact optimum: {found}. "
        "`parqour train` learns and grades it through its real steps."
    )


@for_each_env
def true_of_masked_actions(world: GymWorld) -> bool:
    """Whether `P` also holds for the actions that the env's mask forbids."""
    # An env may raise whatever it likes at an action that it forbids.
    with suppress(Exception), world.make() as env:
        Audit(world, env, gym_mdp(world), obey_mask=False).run()
        return True
    return False


@for_each_env
def _audited(world: GymWorld) -> Mdp | str:
    """Return the MDP, or the reason why there is none."""
    with world.make() as env:
        try:
            mdp = _published(world, env.unwrapped)
            permitted = Audit(world, env, mdp).run()
        except MismatchError as mismatch:
            return str(mismatch)
    if permitted is None:
        return mdp
    idle = mdp.goes_on & (mdp.outcomes.next_state == mdp.pair_of // mdp.actions)
    if not (idle & (mdp.outcomes.reward <= 0))[~permitted.flat[mdp.pair_of]].all():
        return "its action_mask forbids moves that P allows"
    return replace(mdp, permitted=permitted & mdp.available)


def _published(world: GymWorld, core: Any) -> Mdp:
    interface = world.interface
    space, starts = interface.observations.space, [s for s in _STARTS if hasattr(core, s)]
    if not (isinstance(space, spaces.Discrete) and hasattr(core, "P") and starts):
        raise MismatchError("it publishes no P and initial_state_distrib over Discrete states")
    chances = np.array(getattr(core, starts[0]), float)
    if chances.shape != (space.n,) or not chances.sum() > 0:
        raise MismatchError(f"its {starts[0]} is not a chance for each observation")
    # Only what can be reached has actions: `P` also lists moves out of goals and cliffs.
    listed: dict[int, list[Transitions]] = {}
    waiting = np.flatnonzero(chances).tolist()
    while waiting:
        if (state := waiting.pop()) not in listed:
            own = range(interface.first_action, interface.first_action + interface.actions)
            listed[state] = [_transitions(core.P, space, state, action) for action in own]
            waiting += [
                after for outcomes in listed[state] for after, _, ends in outcomes if not ends
            ]
    every = {outcome for state in listed.values() for outcomes in state for outcome in outcomes}
    goals, has_goal = _goals(core, int(space.n), every)
    states = [
        [
            [
                Outcome(
                    chance,
                    *outcome[:2],
                    (GOAL if outcome in goals else FAIL) if outcome[2] else RUNNING,
                )
                for outcome, chance in outcomes.items()
            ]
            for outcomes in listed.get(state, [])
        ]
        for state in range(space.n)
    ]
    keys = {"gamma": world.gamma, "max_steps": world.time_limit, "has_goal": has_goal}
    return mdp_from(states, chances, **keys)


def _goals(core: Any, states: int, every: set[tuple[int, float, bool]]) -> tuple[set, bool]:
    """Return the outcomes that reach a goal, and whether the env has one. Gymnasium does not say.

    A lake's own map does.
    """
    marks = np.ravel(getattr(core, "desc", ())).astype(str)
    if len(marks) == states and set(marks) <= set("SFHG"):
        return {step for step in every if step[2] and marks[step[0]] == "G"}, "G" in marks
    return goals_among(every)


def goals_among(every: set[tuple[int, float, bool]]) -> tuple[set, bool]:
    """A goal is the terminal step with the highest reward, if that is no less than a usual step's,
    and is positive, or beats another, or is the one way to end.
    """
    terminal = {outcome for outcome in every if outcome[2]}
    rewards = sorted({reward for _, reward, _ in terminal})
    usual = np.median([reward for _, reward, ends in every if not ends] or [0.0])
    if not rewards or rewards[-1] < usual or rewards[-1] == usual >= 0:
        return set(), False
    stands_out = rewards[-1] > 0 or len(rewards) > 1 or len(terminal) == 1
    return {outcome for outcome in terminal if outcome[1] == rewards[-1] and stands_out}, stands_out


def _transitions(table: Any, space: spaces.Discrete, state: int, action: int) -> Transitions:
    outcomes: Transitions = defaultdict(float)
    first = int(space.start)
    with suppress(LookupError, TypeError, ValueError):
        for chance, after, reward, ends in table[first + state][action]:
            if chance:
                outcomes[int(after) - first, float(reward), bool(ends)] += float(chance)
        sound = all(
            p > 0 and 0 <= s < space.n and np.isfinite(r) for (s, r, _), p in outcomes.items()
        )
        if sound and abs(sum(outcomes.values()) - 1) <= 1e-6:
            return outcomes
    raise MismatchError(
        f"P[{first + state}][{action}] does not list (chance, next state, reward, terminated), "
        "with finite rewards and chances that sum to 1"
    )
