"""A policy's route beside the best one, and the step at which it went wrong."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from parqour._util.arrays import Bools, Floats, Ints
from parqour.envs.policy import Policy
from parqour.mdp.routes import Route
from parqour.mdp.terminations import GOAL, RUNNING
from parqour.solver.chain import Chain
from parqour.solver.metrics import start_metrics
from parqour.solver.solution import Solution
from parqour.worlds.kind import StateLabels, WorldKind


class Comparison(NamedTuple):
    layout: int | None
    start: str
    route: Ints | None  # As `Pictures.route_cells` gives it.
    best_route: Ints | None
    regret: float
    finished: bool
    slip: int | None  # The step, counted from 0, that gave most away; the first of equals.
    story: str


def wrong_choices(solution: Solution, policy: Ints) -> Bools:
    """Return bool [states]: where a policy's own action gives something away.

    At gamma 1 a free loop gives nothing away at any step, and never ends. Its steps count too.
    """
    mdp, chain = solution.mdp, Chain(solution.mdp, policy)
    if solution.best is None:
        return np.zeros(mdp.states, bool)
    wrong = chain.chosen(solution.best.gaps)[:, 0] > 0
    if mdp.gamma == 1 and not chain.ends[chain.acting].all():
        from scipy.sparse.csgraph import connected_components

        steps = chain.matrix > 0
        count, loop = connected_components(steps, connection="strong")
        before, after = loop[np.array(steps.nonzero())]
        ends = chain.chosen(mdp.expect(~mdp.goes_on))[:, 0] > 0
        accounted = np.isin(np.arange(count), [*before[before != after], *loop[ends | wrong]])
        wrong |= ~accounted[loop]
    return wrong & np.isfinite(solution.best.q).any(axis=1) & (policy != solution.best_stationary)


def compare(
    kind: WorldKind,
    policy: Policy | Floats,
    layouts: Sequence[int] | None,
    starts: Sequence[int],
    regrets: Mapping[int, float],
) -> list[Comparison]:
    """Compare routes on each of `layouts`, or else from each of `starts`.

    `regrets` are the grade's. Where it has none, the route's own counts.
    """
    comparisons = []
    for layout in layouts or (None,):
        labels = kind.labels(layout)
        mdp, solution = labels.mdp, Solution(labels.mdp)
        for start in starts or mdp.starts[:1].tolist():
            mine, best = (
                kind.play.route(one, mdp, start, layout)
                for one in (policy, solution.best_stationary)
            )
            regret = regrets.get(start if layout is None else layout)
            if mine.cells is not None and not mdp.deterministic and _has_q(solution, mine):
                regret = _given_away(solution, mine)
            elif regret is None:
                regret = _regret_of(kind, solution, policy, mine, layout)
            slip, story = _slip(kind, labels, solution, mine, regret)
            route, best_route = (
                kind.pictures.route_cells(labels, layout, one) for one in (mine, best)
            )
            figures = (regret, mine.termination == GOAL, slip, story)
            comparisons.append(Comparison(layout, labels.name(start), route, best_route, *figures))
    return comparisons


def _has_q(solution: Solution, route: Route) -> bool:
    best = solution.best
    return (
        best is not None
        and not solution.mdp.slack
        and bool(np.isfinite(best.q[route.states[0]]).any())
    )


def _given_away(solution: Solution, route: Route) -> float:
    """Return sum_t gamma^t (V*(s_t) - Q*(s_t, a_t)): an episode's regret, whatever its luck."""
    assert solution.best is not None
    gaps = solution.best.gaps[route.states[:-1], route.actions]
    return round(float(solution.gamma ** np.arange(len(gaps)) @ gaps), 9)


def _regret_of(
    kind: WorldKind, solution: Solution, policy: Policy | Floats, route: Route, layout: int | None
) -> float:
    mdp = solution.mdp
    index = mdp.starts.tolist().index(route.states[0])
    if route.cells is None and not callable(chosen := kind.play.state_policy(policy, layout)):
        return float(start_metrics(solution, chosen).regret[index])
    collected = np.dot(mdp.gamma ** np.arange(len(route.rewards)), route.rewards)
    return max(0.0, round(float(solution.start_values[index] - collected), 9))


def _slip(
    kind: WorldKind, labels: StateLabels, solution: Solution, route: Route, regret: float
) -> tuple[int | None, str]:
    if solution.best is None or not _has_q(solution, route):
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
