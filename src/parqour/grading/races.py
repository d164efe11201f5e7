"""Races between agents, and their league table."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from parqour._util.arrays import Floats, Ints
from parqour._util.displayed import Displayed
from parqour._util.intervals import interval_of
from parqour._util.threads import in_threads
from parqour.envs.policy import Adapter, Policy
from parqour.errors import InputError, blame
from parqour.grading.adapters.agents import (
    OPTIMAL,
    RANDOM,
    AdaptedAgent,
    AgentLike,
    adapt_agent,
    named,
)
from parqour.solver.chain import Chain
from parqour.solver.metrics import Grade
from parqour.solver.solution import Solution
from parqour.worlds.course.bounds import best_known_mdp
from parqour.worlds.course.episodes import (
    Results,
    RunnerPolicy,
    batches_of,
    joined,
    observing,
    results_of,
    seating,
    with_view,
)
from parqour.worlds.course.mdp import CourseStates
from parqour.worlds.course.rules.batch import Batch
from parqour.worlds.course.rules.state import NONE
from parqour.worlds.course.schema import Course, as_course
from parqour.worlds.schema import Model


class Entry(NamedTuple):
    name: str
    runner_policy: RunnerPolicy
    has_memory: bool = False  # If so, races are run one at a time.


class OptimalPolicy:
    """The solo solver's policy. It does not see rivals, and solves afresh if they knock it off."""

    def __init__(self) -> None:
        self._batch: Batch | None = None
        self._policies: dict[int, tuple[CourseStates, Ints]] = {}

    def __call__(self, batch: Batch, seats: Ints) -> Ints:
        if batch is not self._batch:
            self._batch, self._policies = batch, {}
        slots, keys = seats // batch.runners.shape[1], batch.keys[seats]

        def solve(slot: int) -> None:
            listed = best_known_mdp(batch, slot)
            self._policies[slot] = listed.states_alone(), Solution(listed.mdp).best_stationary

        def action(slot: int, key: int) -> int:
            if (state := self._policies[slot][0].state_of(batch, slot, key)) == NONE:
                solve(slot)
                state = self._policies[slot][0].state_of(batch, slot, key)
            return self._policies[slot][1][state]

        list(in_threads(solve, set(slots.tolist()) - self._policies.keys()))
        return np.array([*map(action, slots, keys)])


def at_random(seed: int) -> RunnerPolicy:
    random = np.random.default_rng(seed)
    return lambda batch, seats: random.integers(len(batch.rules.actions), size=len(seats))


def remembering(policy: Adapter) -> RunnerPolicy:
    """Return a policy with a copy of an agent for each runner, reset as each race begins."""
    copies: dict[int, Adapter] = {}
    reset_for: dict[int, Batch] = {}

    def choose(batch: Batch, seat: int) -> int:
        if seat not in copies:
            copies[seat] = deepcopy(policy) if copies else policy
            if len(copies) > 1 and copies[seat].function is policy.function:
                raise InputError(
                    "each runner needs its own copy of an agent with memory, and a function "
                    "cannot be copied. Make the agent an object with a reset method."
                )
        if reset_for.get(seat) is not batch:
            reset_for[seat] = batch
            copies[seat].reset()
        return int(copies[seat](batch.observe(np.array([seat])))[0])

    return lambda batch, seats: [choose(batch, seat) for seat in seats.tolist()]


def line_up(
    course: Course, entries: Mapping[str, AgentLike] | Sequence[AgentLike], seed: int
) -> list[Entry]:
    """A run sees the race in its own view, and any other agent sees it in the course's."""
    if not (pairs := named(entries)):
        raise InputError("a race needs an entry: a run folder, optimal or random.")
    lined_up = []
    for index, (name, agent) in enumerate(pairs):
        if isinstance(agent, str) and agent in (OPTIMAL, RANDOM):
            runner_policy = OptimalPolicy() if agent == OPTIMAL else at_random(seed + index)
            lined_up.append(Entry(name, runner_policy))
            continue
        with blame(name):
            lined_up.append(_entry(name, adapt_agent(agent, course), course))
    return lined_up


def _entry(name: str, adapted: AdaptedAgent, course: Course) -> Entry:
    policy, own = adapted.policy, as_course(adapted.kind.world, "race")
    if not callable(policy):
        raise InputError("a Q-table knows only one empty layout. Enter a planner or a DQN.")
    if isinstance(policy, Adapter) and policy.has_memory:
        return Entry(name, remembering(policy), has_memory=True)
    alike = all(getattr(own, key) == getattr(course, key) for key in ("view", "observation"))
    alike &= list(own.all_blocks) == list(course.all_blocks)
    return Entry(name, observing(policy) if alike else with_view(observing(policy), own))


NO_OPTIMUM = (
    "A race has no exact optimum, so these figures are sampled. Time lost is a finisher's steps "
    "beyond the solo optimum's from the same start."
)


class Standing(Model):
    """One row of a league table. Intervals are 95% bootstrap ones, over races."""

    entry: str
    runs: int
    place: float
    place_interval: tuple[float, float] | None
    win_rate: float
    win_rate_interval: tuple[float, float] | None
    finish_rate: float
    time_lost: float | None


class League(list[Standing], Displayed):
    """A league table, best first."""


def solo_steps(batch: Batch) -> Floats:
    """Return [seats]: how many steps the solo optimum takes from where each runner is."""

    def lengths(slot: int) -> Floats:
        mdp = best_known_mdp(batch, slot).mdp
        return Chain(mdp, Solution(mdp).best_stationary).lengths[mdp.starts]

    return np.concatenate([*in_threads(lengths, range(len(batch.runners)))])


def run_races(
    course: Course, entries: Sequence[Entry], runners: int, layouts: Sequence[int], seed: int = 0
) -> tuple[Results, Floats]:
    """Return the results, and the steps that each finisher lost against the solo optimum."""
    parts, solo, done = [], [], 0
    runner_policies, singly = (
        [one.runner_policy for one in entries],
        any(one.has_memory for one in entries),
    )
    for batch in batches_of(course, layouts, runners, seed, singly):
        solo.append(solo_steps(batch).reshape(batch.runners.shape))
        parts.append(results_of(batch, runner_policies, done))
        done += len(batch.runners)
    results = joined(parts)
    return results, np.where(results.finished, results.steps - np.concatenate(solo), np.nan)


def grade_race(course: Course, policy: Policy, runners: int, layouts: Sequence[int]) -> Grade:
    """Grade a policy in races against copies of itself."""
    results, lost = run_races(course, [Entry("", observing(policy))], runners, layouts)
    return Grade(
        finish_rate=results.finished.mean(),
        steps=results.steps.mean(),
        collisions=results.collisions.mean(),
        score=results.returns.mean(),
        score_interval=interval_of(results.returns.mean(axis=1)),
        runners=runners,
        place=results.places.mean(),
        time_lost=_mean(lost),
        starts=len(layouts),
        notes=(NO_OPTIMUM,),
    )


def league(
    course: Course, entries: Sequence[Entry], runners: int, layouts: Sequence[int], seed: int = 0
) -> League:
    if not layouts:
        raise InputError("races: should be 1 or more.")
    if runners < max(2, len(entries)):
        raise InputError(f"runners: this race needs {max(2, len(entries))} or more, not {runners}.")
    results, lost = run_races(course, entries, runners, layouts, seed)
    seats = seating(len(entries), runners, 0, len(layouts)).reshape(-1, runners)
    standings = []
    for index, entry in enumerate(entries):
        mine = seats == index
        places = results.places.mean(axis=1, where=mine)
        wins = (mine & results.finished & (results.places == 1)).any(axis=1).astype(float)
        standing = Standing(
            entry=entry.name,
            runs=mine.sum(),
            place=places.mean(),
            place_interval=interval_of(places),
            win_rate=wins.mean(),
            win_rate_interval=interval_of(wins),
            finish_rate=results.finished[mine].mean(),
            time_lost=_mean(lost[mine]),
        )
        standings.append(standing)
    return League(sorted(standings, key=lambda standing: standing.place))


def _mean(values: Floats) -> float | None:
    return None if np.isnan(values).all() else float(np.nanmean(values))
