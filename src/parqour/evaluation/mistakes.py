"""A policy's route beside the best one, and the step at which it went wrong."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parqour.arrays import Floats, Ints
from parqour.episodes.policy import Policy
from parqour.evaluation.grading import tabulated
from parqour.exact.metrics import start_metrics
from parqour.exact.solver import Solution
from parqour.kinds.base import StateLabels, WorldKind
from parqour.mdps.routes import Route, follow
from parqour.worlds.reading import World
from parqour.worlds.schema import GOAL, RUNNING


class Comparison(NamedTuple):
    layout: int | None
    start: str
    route: Ints | None  # As `WorldKind.route_cells` gives it.
    best_route: Ints | None
    regret: float
    finished: bool
    slip: int | None  # The step, counted from 0, that gave most away; the first of equals.
    story: str


def compare(
    kind: WorldKind[World],
    policy: Policy | Floats,
    layouts: Sequence[int] | None,
    starts: Sequence[int],
) -> list[Comparison]:
    """Compare routes on each of `layouts`, or else from each of `starts`."""
    comparisons = []
    for layout, mdp, actions in tabulated(kind, policy, layouts):
        labels, solution = kind.labels(layout), Solution(mdp)
        regrets = dict(
            zip(mdp.starts.tolist(), start_metrics(solution, actions).regret, strict=True)
        )
        for start in starts or mdp.starts[:1].tolist():
            mine, best = (
                follow(mdp, chosen, start) for chosen in (actions, solution.best_stationary)
            )
            slip, story = _slip(kind, labels, solution, mine, regrets[start])
            route, best_route = (kind.route_cells(labels, layout, one) for one in (mine, best))
            figures = (regrets[start], mine.termination == GOAL, slip, story)
            comparisons.append(Comparison(layout, labels.name(start), route, best_route, *figures))
    return comparisons


def _slip(
    kind: WorldKind[World], labels: StateLabels, solution: Solution, route: Route, regret: float
) -> tuple[int | None, str]:
    if solution.best is None or solution.mdp.slack:
        return None, "There is no exact Q* to compare its steps with."
    if not regret:
        return None, "It matched the optimum."
    gaps = solution.best.gaps[route.states[:-1], route.actions]
    if not gaps.any():
        if route.termination == RUNNING:
            return None, "No single step costs it anything, but it does not end in time."
        if solution.timed is not None:
            return None, "Its route would be right with no time limit, but max_steps changes that."
        return None, "Its likeliest route is right; it goes wrong where chance takes it elsewhere."
    slip = int(np.argmax(gaps.round(9)))
    state = route.states[slip]
    names = kind.action_names(state)
    cost = f"gave away {gaps[slip]:.3g}" if np.isfinite(gaps[slip]) else "left no way to finish"
    again = " It then runs out of time." if route.termination == RUNNING else ""
    return slip, (
        f"At step {slip + 1}, at {labels.name(state)}, it chose {names[route.actions[slip]]} "
        f"where {names[solution.unlimited[state]]} was best. That {cost}.{again}"
    )
