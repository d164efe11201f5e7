"""Races between entries, and their league table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parqour.errors import InputError
from parqour.exact.grade import Grade
from parqour.runs.contests import Driver, Results, by_sight, contest, joined, solo_steps
from parqour.runs.intervals import interval_of
from parqour.runs.rollouts import Policy, batches_of
from parqour.worlds.course import Course
from parqour.worlds.schema import Model

NO_OPTIMUM = (
    "A race has no exact optimum, so these figures are sampled. Time lost is a finisher's steps "
    "beyond the solo optimum's from the same start."
)


class Entry(NamedTuple):
    name: str
    driver: Driver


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


def seating(entries: int, runners: int, first_race: int, races: int) -> np.ndarray:
    """Return [races * runners]: entries take seats in turn, and so share any odd ones evenly."""
    return np.arange(first_race * runners, (first_race + races) * runners) % entries


def run_races(
    course: Course, drivers: Sequence[Driver], runners: int, layouts: Sequence[int], seed: int = 0
) -> tuple[Results, np.ndarray]:
    """Return the results, and the steps that each finisher lost against the solo optimum."""
    parts, solo, done = [], [], 0
    for batch in batches_of(course, layouts, runners, seed):
        solo.append(solo_steps(batch).reshape(batch.runners.shape))
        parts.append(
            contest(batch, drivers, seating(len(drivers), runners, done, len(batch.runners)))
        )
        done += len(batch.runners)
    results = joined(parts)
    return results, np.where(results.finished, results.steps - np.concatenate(solo), np.nan)


def grade_race(course: Course, policy: Policy, runners: int, layouts: Sequence[int]) -> Grade:
    """Grade a policy in races against copies of itself."""
    results, lost = run_races(course, [by_sight(policy)], runners, layouts)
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
) -> list[Standing]:
    if not layouts:
        raise InputError("races: should be 1 or more.")
    if runners < max(2, len(entries)):
        raise InputError(f"runners: this race needs {max(2, len(entries))} or more, not {runners}.")
    results, lost = run_races(course, [entry.driver for entry in entries], runners, layouts, seed)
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
    return sorted(standings, key=lambda standing: standing.place)


def _mean(values: np.ndarray) -> float | None:
    return None if np.isnan(values).all() else float(np.nanmean(values))
