"""A policy's route beside the best one, and the step at which it went wrong."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parqour.catalog import action_names
from parqour.exact.grade import mark
from parqour.exact.routes import follow
from parqour.runs.grading import attempts
from parqour.runs.places import atlas_of
from parqour.runs.rollouts import Policy
from parqour.worlds.reading import World
from parqour.worlds.schema import GOAL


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
            slip, story = None, "It matched the optimum."
            if solution.best is None or mdp.slack:
                story = "There is no exact optimum to compare it with."
            elif (gaps := solution.best.gaps[mine.states[:-1], mine.actions]).any():
                slip = int(np.argmax(gaps.round(9)))
                state = mine.states[slip]
                names = action_names(world, mdp, state)
                cost = (
                    f"gave away {gaps[slip]:.3g}"
                    if np.isfinite(gaps[slip])
                    else "left no way to finish"
                )
                story = (
                    f"At step {slip + 1}, at {atlas.name(state)}, it chose {names[actions[state]]} "
                    f"where {names[solution.showcase[state]]} was best. That {cost}."
                )
            elif regrets[start] > 0:
                story = (
                    "Its likeliest route is right; it goes wrong where chance takes it elsewhere."
                )
            routes = (
                None if atlas.cells is None else atlas.cells[route.states] for route in (mine, best)
            )
            figures = (regrets[start], mine.ending == GOAL, slip, story)
            comparisons.append(Comparison(layout, atlas.name(start), *routes, *figures))
    return comparisons
