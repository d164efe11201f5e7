"""The grade: how far a policy is from the optimum, computed and never sampled."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field, model_serializer

from parqour.exact.chain import Chain
from parqour.exact.iteration import ROUNDING, best_within
from parqour.exact.solver import TOO_LONG, UNBOUNDED, Solution, mean_or_none
from parqour.tables.paths import paths_to
from parqour.worlds.schema import Model

OPTIMAL_WITHIN = 1e-9
WRONG_STORED = 200


class Grade(Model):
    """Means over the start cells or the layouts. `notes` says why a figure is None."""

    optimum: float | None = None
    value: float | None = None
    regret: float | None = None
    optimal_rate: float | None = None
    finish_rate: float | None = None
    shortest_rate: float | None = None
    steps: float | None = None
    collisions: float | None = None
    starts: int = 0
    notes: tuple[str, ...] = ()
    # The start states or layouts that are not played optimally, worst first.
    wrong: tuple[int, ...] = Field(default=(), repr=False)
    # The rest are for some runs only, and are left out of JSON when they are None.
    seen: "Grade | None" = None  # The grade on the layouts that were trained on.
    score: float | None = None  # A sampled mean return, where there is no exact value.
    score_interval: tuple[float, float] | None = None
    optimum_bounds: tuple[float, float] | None = None
    value_bounds: tuple[float, float] | None = None
    runners: int | None = None
    place: float | None = None
    time_lost: float | None = None

    @model_serializer(mode="wrap")
    def _briefly(self, serialise: Any) -> dict[str, Any]:
        keys = serialise(self)
        keys["wrong"] = keys["wrong"][:WRONG_STORED]
        return {key: value for key, value in keys.items() if key in _ALWAYS or value is not None}


_ALWAYS = set(takewhile(lambda key: key != "seen", Grade.model_fields))


class Marks(NamedTuple):
    """The figures of a grade for each start, with NaN for None."""

    label: np.ndarray
    weight: np.ndarray
    ends: np.ndarray
    unbounded: np.ndarray
    optimum: np.ndarray
    value: np.ndarray
    regret: np.ndarray
    optimal_rate: np.ndarray
    finish_rate: np.ndarray
    shortest_rate: np.ndarray
    steps: np.ndarray
    collisions: np.ndarray


def mark(solution: Solution, policy: np.ndarray) -> Marks:
    """Mark `policy`, int [states], from each start of the solved table."""
    mdp, chain = solution.mdp, Chain(solution.mdp, policy)
    starts, unknown = mdp.starts, np.full(len(mdp.starts), np.nan)

    # Regret is the expected sum of what each choice gives away, so it cannot round below zero.
    gaps = np.zeros(mdp.available.shape) if solution.best is None else solution.best.gaps
    amounts = chain.chosen(mdp.rewards, gaps, np.abs(mdp.rewards))
    amounts[np.isinf(amounts)] = 0
    value, regret, _ = chain.total(amounts, mdp.gamma)[starts].T
    optimum = solution.start_values.copy()
    ends = ~np.isnan(value)
    if not ends.all():
        endless = starts[~ends]
        value[~ends], _, size = chain.total_within(amounts, 1.0, mdp.max_steps, endless).T
        optimum[~ends] = best_within(mdp, mdp.max_steps, endless)
        if mdp.timeout_reward:
            value[~ends] += mdp.timeout_reward
            optimum[~ends] = np.fmax(
                optimum[~ends] + mdp.timeout_reward, solution.start_values[~ends]
            )
        behind = optimum[~ends] - value[~ends]
        regret[~ends] = np.where(np.abs(behind) <= ROUNDING * size, 0, behind)
    if solution.best is None:
        optimum = regret = optimal = unknown
    else:
        optimal = ends & (regret <= OPTIMAL_WITHIN * np.abs(optimum))

    counts = chain.chosen(mdp.expect(mdp.reaches_goal), mdp.available, mdp.bumps)
    finish, steps, collisions = chain.total_within(counts, 1.0, mdp.max_steps, starts).T
    shortest = unknown
    if mdp.has_goal and mdp.deterministic:
        arrives = chain.total(counts, 1.0)[starts, 0] == 1
        fewest = paths_to(mdp, mdp.reaches_goal).steps[starts]
        shortest = arrives & (chain.lengths[starts] == fewest)
    finish = np.minimum(finish, 1) if mdp.has_goal else unknown  # Chances can sum to 1 + 1e-16.
    unbounded = np.full(len(starts), solution.best is None)
    figures = (optimum, value, regret, optimal, finish, shortest, steps, collisions)
    return Marks(starts, mdp.start_chances, ends, unbounded, *figures)


def summarise(parts: Sequence[Marks]) -> Grade:
    marks = Marks(*map(np.concatenate, zip(*parts, strict=True)))
    figures = {
        name: mean_or_none(values.astype(float), marks.weight)
        for name, values in marks._asdict().items()
        if name in Grade.model_fields
    }
    notes = []
    if figures["optimum"] is None:
        notes.append(UNBOUNDED if marks.unbounded.any() else TOO_LONG)
    if figures["steps"] is None:
        notes.append("The policy wanders too long to be followed exactly over max_steps.")
    if endless := int(np.count_nonzero(~marks.ends)):
        notes.append(
            f"From {endless:,} of {len(marks.ends):,} starts the policy may never end. "
            "For those, optimum and value are taken over max_steps."
        )
    worst_first = np.argsort(-marks.regret, kind="stable")
    wrong = marks.label[worst_first][marks.optimal_rate[worst_first] == 0]
    extras = {"starts": len(marks.label), "notes": notes, "wrong": wrong.tolist()}
    return Grade.model_validate(figures | extras)


def bounded_grade(solution: Solution, policy: np.ndarray) -> Grade:
    """Grade on a table that only bounds the rewards. Where the policy goes is still exact."""
    mdp, chain = solution.mdp, Chain(solution.mdp, policy)
    assert mdp.slack is not None
    grade = summarise([mark(solution, policy)])
    amounts = chain.chosen(mdp.rewards, mdp.slack.rewards)
    low, high = chain.total(amounts, mdp.gamma)[mdp.starts[0]]
    if np.isnan(low):
        low, high = chain.total_within(amounts, mdp.gamma, mdp.max_steps, mdp.starts)[0]
    unknown = dict.fromkeys(("optimum", "value", "regret", "optimal_rate"))
    bounds = {"optimum_bounds": solution.bounds, "value_bounds": (low, high + mdp.slack.bonus)}
    return grade.model_copy(update=unknown | bounds | {"wrong": (), "notes": (solution.why_none,)})
