"""The grade: how far a policy is from the optimum, computed and never sampled."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import Field, model_serializer

from parqour._util.arrays import Floats, Ints
from parqour._util.intervals import interval_of, share_interval
from parqour.mdp.reachability import paths_to
from parqour.solver.chain import chain_of
from parqour.solver.policy_iteration import ROUNDING
from parqour.solver.solution import OPTIMAL_WITHIN, Solution, mean_or_none
from parqour.solver.untracked import return_bounds
from parqour.worlds.schema import Model, Result

WRONG_STORED = 200
REGRETS_STORED = 10_000
TOO_SLOW = (
    "Each of its actions is a best one by Q*, which has no time limit. It loses by being slow."
)
BY_CHANCE = "The policy acts by chance among too many one-time rewards for an exact value."


class Symptom(Model):
    """A likely bug in the loop that made a Q-table."""

    kind: str
    message: str


class Grade(Result):
    """Means over the start cells or the layouts. `notes` says why a figure is None."""

    optimum: float | None = None
    value: float | None = None
    regret: float | None = None
    optimal_rate: float | None = None
    finish_rate: float | None = None
    shortest_rate: float | None = None
    steps: float | None = None
    collisions: float | None = None
    truncation_rate: float | None = None
    starts: int = 0
    notes: tuple[str, ...] = ()
    # The start states or layouts that are not played optimally, worst first.
    wrong: tuple[int, ...] = Field(default=(), repr=False)
    # The rest are for some runs only, and are left out of JSON when they are None.
    seen: "Grade | None" = None  # The grade on the layouts that were trained on.
    courses: "dict[str, Grade] | None" = None  # By name, for a run that trained on several.
    read_as: str | None = None  # How the agent was read. Grades stored by 0.2.0 do not say.
    with_masks: float | None = None  # The value or score if it obeyed the masks that it ignores.
    score: float | None = None  # A sampled mean return, where there is no exact value.
    score_interval: tuple[float, float] | None = None
    optimum_bounds: tuple[float, float] | None = None
    value_bounds: tuple[float, float] | None = None
    runners: int | None = None
    place: float | None = None
    time_lost: float | None = None
    regrets: dict[int, float] | None = Field(default=None, repr=False)  # By layout or start state.
    scores: tuple[float, ...] | None = Field(default=None, repr=False)  # Of the sampled episodes.
    # 95% intervals for the course as a whole, of which the layouts are a sample.
    regret_interval: tuple[float, float] | None = None
    optimal_rate_interval: tuple[float, float] | None = None
    finish_rate_interval: tuple[float, float] | None = None
    q_error: float | None = None  # Of somebody's table, like `diagnosis`.
    diagnosis: tuple[Symptom, ...] | None = None

    @property
    def mean_return(self) -> float | None:
        """Its exact value, or else its sampled score."""
        return self.score if self.value is None else self.value

    def with_notes(self, *notes: str) -> Self:
        return self.model_copy(update={"notes": (*self.notes, *notes)})

    @model_serializer(mode="wrap")
    def _briefly(self, serialise: Any) -> dict[str, object]:
        keys = serialise(self)
        keys["wrong"] = keys["wrong"][:WRONG_STORED]
        if self.starts > REGRETS_STORED:
            keys["regrets"] = None
        return {key: value for key, value in keys.items() if key in _ALWAYS or value is not None}


_ALWAYS = set(takewhile(lambda key: key != "seen", Grade.model_fields))


class StartMetrics(NamedTuple):
    """The figures of a grade for each start, with NaN for None."""

    label: Ints
    weight: Floats
    optimum: Floats
    value: Floats
    regret: Floats
    optimal_rate: Floats
    finish_rate: Floats
    shortest_rate: Floats
    steps: Floats
    collisions: Floats
    truncation_rate: Floats


def start_metrics(solution: Solution, policy: Ints | Floats) -> StartMetrics:
    """Grade `policy`, as `chain_of` takes it, from each start of the solved MDP."""
    mdp, chain = solution.mdp, chain_of(solution.mdp, policy)
    starts, unknown = mdp.starts, np.full(len(mdp.starts), np.nan)
    amounts = chain.chosen(
        mdp.rewards, np.abs(mdp.rewards), mdp.expect(mdp.reaches_goal), mdp.available, mdp.bumps
    )
    totals, cut_off = chain.episode_totals(amounts)
    value, size, finish, steps, collisions = totals.T
    optimum = solution.start_optima
    if mdp.untracked is not None:
        low, high = return_bounds(chain, mdp.untracked)
        value = np.array([low if low == high else np.nan])
        regret, optimal = shortfall(optimum, value, size, OPTIMAL_WITHIN)
    elif mdp.gamma == 1:
        value = value + cut_off * mdp.timeout_reward
        regret, optimal = shortfall(optimum, value, size)
    else:  # Regret is the sum of what each choice gives away, so it cannot round below zero.
        assert solution.best is not None
        gaps = np.nan_to_num(solution.best.gaps, posinf=0)
        value, regret = chain.total(chain.chosen(mdp.rewards, gaps), mdp.gamma)[starts].T
        optimal = _is_optimal(regret, optimum)
    shortest = unknown
    if mdp.has_goal and mdp.deterministic:
        fewest = paths_to(mdp, mdp.reaches_goal).steps[starts]
        shortest = (abs(finish - 1) < 1e-9) & (abs(steps - fewest) < 1e-9)
    finish = np.minimum(finish, 1) if mdp.has_goal else unknown  # Chances can sum to 1 + 1e-16.
    figures = (optimum, value, regret, optimal, finish, shortest, steps, collisions, cut_off)
    return StartMetrics(starts, mdp.start_chances, *figures)


def shortfall(
    optimum: Floats, value: Floats, size: Floats, within: float = ROUNDING
) -> tuple[Floats, Floats]:
    """Return the regret, and 1 where it counts as optimal. `size` sums the rewards' magnitudes."""
    regret = optimum - value
    regret[regret <= within * np.maximum(abs(size), abs(optimum))] = 0
    return regret, _is_optimal(regret, optimum)


def _is_optimal(regret: Floats, optimum: Floats) -> Floats:
    return np.where(np.isnan(regret), np.nan, regret <= OPTIMAL_WITHIN * np.abs(optimum))


def summarise(parts: Sequence[StartMetrics], notes: Sequence[str] = ()) -> Grade:
    """Each part is one MDP's. Several are a sample of a course's layouts."""
    metrics = StartMetrics(*map(np.concatenate, zip(*parts, strict=True)))
    figures = {
        name: mean_or_none(values.astype(float), metrics.weight)
        for name, values in metrics._asdict().items()
        if name in Grade.model_fields
    }
    if figures["steps"] is None:
        notes = [*notes, "The policy wanders too long to be followed exactly over max_steps."]
    worst_first = np.argsort(-metrics.regret, kind="stable")
    wrong = metrics.label[worst_first][metrics.optimal_rate[worst_first] == 0]
    extras = {"starts": len(metrics.label), "notes": notes, "wrong": wrong.tolist()}
    if figures["regret"] is not None:
        extras["regrets"] = dict(zip(metrics.label.tolist(), metrics.regret.tolist(), strict=True))
        if len(parts) > 1:
            extras["regret_interval"] = interval_of(metrics.regret)
            extras["optimal_rate_interval"] = share_interval(metrics.optimal_rate)
            extras["finish_rate_interval"] = share_interval(metrics.finish_rate)
    return Grade.model_validate(figures | extras)


def exact_grade(solution: Solution, policy: Ints | Floats) -> Grade:
    """A figure that one-time rewards keep from being known gets proven bounds."""
    mdp, chain = solution.mdp, chain_of(solution.mdp, policy)
    grade = summarise([start_metrics(solution, policy)], solution.notes)
    best = None if mdp.slack else solution.best
    if grade.regret and best and not chain.chosen(best.gaps)[chain.acting].any():
        grade = grade.with_notes(TOO_SLOW)
    if mdp.untracked is not None and grade.value is None:
        bounds = return_bounds(chain, mdp.untracked)
        if np.isfinite(bounds).all():
            grade = grade.with_notes(BY_CHANCE).model_copy(update={"value_bounds": bounds})
    return grade.model_copy(update={"optimum_bounds": solution.bounds})
