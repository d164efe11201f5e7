"""Races between entries, and their league table."""

from collections.abc import Sequence

import numpy as np

from parqour.arrays import Floats
from parqour.displayed import Displayed
from parqour.episodes.course import (
    Results,
    batches_of,
    joined,
    observing,
    results_of,
    seating,
)
from parqour.episodes.policy import Policy
from parqour.errors import InputError
from parqour.exact.chain import Chain
from parqour.exact.metrics import Grade
from parqour.exact.solver import Solution
from parqour.intervals import interval_of
from parqour.mdps.course import slot_mdp
from parqour.races.entries import Entry
from parqour.sim.batch import Batch
from parqour.worlds.course import Course
from parqour.worlds.schema import Model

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
    lengths = []
    for slot in range(len(batch.runners)):
        mdp = slot_mdp(batch, slot).mdp
        lengths.append(Chain(mdp, Solution(mdp).best_stationary).lengths[mdp.starts])
    return np.concatenate(lengths)


def run_races(
    course: Course, entries: Sequence[Entry], runners: int, layouts: Sequence[int], seed: int = 0
) -> tuple[Results, Floats]:
    """Return the results, and the steps that each finisher lost against the solo optimum."""
    parts, solo, done = [], [], 0
    drivers, singly = [one.driver for one in entries], any(one.has_memory for one in entries)
    for batch in batches_of(course, layouts, runners, seed, singly):
        solo.append(solo_steps(batch).reshape(batch.runners.shape))
        parts.append(results_of(batch, drivers, done))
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
