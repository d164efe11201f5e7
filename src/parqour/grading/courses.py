"""Grading on a course where one episode on each layout decides the value."""

from collections.abc import Iterator, Sequence

import numpy as np

from parqour.envs.policy import Policy, TooManyWaysError
from parqour.mdp.mdp import TooManyStatesError
from parqour.solver.course_optima import Optima
from parqour.solver.course_search import FOUND
from parqour.solver.metrics import StartMetrics, shortfall
from parqour.worlds.course.episodes import batches_of
from parqour.worlds.course.kind import CourseKind
from parqour.worlds.course.play import TOO_MANY_TO_ASK
from parqour.worlds.course.traces import Totals

Measured = tuple[StartMetrics, list[str]]  # Of one layout, with the solver's notes on it.


def measure_episodes(
    kind: CourseKind, policy: Policy | None, layouts: Sequence[int], fixed: bool
) -> list[Measured] | None:
    """Measure a function, or else the solver's routes. Return None if that takes whole MDPs."""
    measured: list[Measured] = []
    if policy is None:
        for batch in batches_of(kind.world, layouts):
            optima = Optima(batch)
            if any(one.route is None for one in optima.each):
                return None
            routes = np.array([one.route for one in optima.each])
            value, steps, collisions, finished = (routes[name] for name in FOUND.names or ())
            totals = Totals(value, value, steps, collisions, finished, np.zeros(len(routes), bool))
            measured += _measured(optima, totals)
        return measured
    if (traces := kind.play.traces(policy, layouts, fixed)) is None:
        return None
    try:
        for batch, played in traces:
            measured += _measured(Optima(batch), played.totals(kind.world.gamma, kind.time_limit))
    except TooManyStatesError:
        raise TooManyWaysError(TOO_MANY_TO_ASK) from None
    return measured


def _measured(optima: Optima, totals: Totals) -> Iterator[Measured]:
    optimum, (value, size, steps, collisions, finished, cut_off) = optima.values(), totals
    shortest = optima.are_fewest(np.where(finished, steps, np.inf))
    figures = (optimum, value, *shortfall(optimum, value, size), finished, shortest)
    rows = np.array([*figures, steps, collisions, cut_off], float).T[..., None]
    for label, row, one in zip(optima.batch.numbers[:, None], rows, optima.each, strict=True):
        yield StartMetrics(label, np.ones(1), *row), one.notes
