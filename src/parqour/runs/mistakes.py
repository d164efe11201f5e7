"""A policy's route beside the best one, and the step at which it went wrong."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parqour.catalog import action_names
from parqour.exact.grade import mark
from parqour.exact.routes import Route, follow
from parqour.exact.solver import Solution
from parqour.runs.grading import attempts
from parqour.runs.places import Atlas, atlas_of
from parqour.runs.rollouts import Policy, batches_of
from parqour.worlds.course import Course
from parqour.worlds.reading import World
from parqour.worlds.schema import GOAL, RUNNING


class Comparison(NamedTuple):
    layout: int | None
    start: str
    route: np.ndarray | None  # [steps + 1, 2]: rows and columns on the world's plan
    best_route: np.ndarray | None
    regret: float
    finished: bool
    slip: int | None  # The step, counted from 0, that gave most away; the first of equals.
    story: str


def compare(
    world: World, policy: Policy | np.ndarray, layouts: Sequence[int] | None, starts: Sequence[int]
) -> list[Comparison]:
    """Compare routes on each of `layouts`, or else from each of `starts`."""
    comparisons = []
    for layout, solution, actions in attempts(world, policy, layouts):
        atlas, mdp = atlas_of(world, layout), solution.mdp
        regrets = dict(zip(mdp.starts.tolist(), mark(solution, actions).regret, strict=True))
        for start in starts or mdp.starts[:1].tolist():
            mine, best = (follow(mdp, chosen, start) for chosen in (actions, solution.showcase))
            slip, story = _slip(world, atlas, solution, mine, regrets[start])
            route, best_route = (_cells(world, layout, atlas, one) for one in (mine, best))
            figures = (regrets[start], mine.ending == GOAL, slip, story)
            comparisons.append(Comparison(layout, atlas.name(start), route, best_route, *figures))
    return comparisons


def _slip(
    world: World, atlas: Atlas, solution: Solution, route: Route, regret: float
) -> tuple[int | None, str]:
    if solution.best is None or solution.mdp.slack:
        return None, "There is no exact Q* to compare its steps with."
    if not regret:
        return None, "It matched the optimum."
    gaps = solution.best.gaps[route.states[:-1], route.actions]
    if not gaps.any():
        if route.ending == RUNNING:
            return None, "No single step costs it anything, but it does not end in time."
        if solution.timed is not None:
            return None, "Its route would be right with no time limit, but max_steps changes that."
        return None, "Its likeliest route is right; it goes wrong where chance takes it elsewhere."
    slip = int(np.argmax(gaps.round(9)))
    state = route.states[slip]
    names = action_names(world, solution.mdp, state)
    cost = f"gave away {gaps[slip]:.3g}" if np.isfinite(gaps[slip]) else "left no way to finish"
    again = " It then runs out of time." if route.ending == RUNNING else ""
    return slip, (
        f"At step {slip + 1}, at {atlas.name(state)}, it chose {names[route.actions[slip]]} "
        f"where {names[solution.unlimited[state]]} was best. That {cost}.{again}"
    )


def _cells(world: World, layout: int | None, atlas: Atlas, route: Route) -> np.ndarray | None:
    if atlas.cells is None:
        return None
    cells = atlas.cells[route.states]
    if isinstance(world, Course) and route.ending != RUNNING:  # An ending is no state of its own.
        batch = next(batches_of(world, [layout or 0]))
        for action in route.actions:
            batch.step(action)
        cells[-1] = batch.seats["z"][0], batch.seats["x"][0]
    return cells
