"""Grading a policy on a world: exactly where that is right, and otherwise by playing."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from parqour.agents.policy import TrainedPolicy
from parqour.agents.settings import Settings
from parqour.agents.tabular.policy import QTablePolicy
from parqour.arrays import Floats, Ints
from parqour.episodes.gym import Episode
from parqour.episodes.policy import NotExactError, Policy
from parqour.errors import InputError
from parqour.evaluation.determinism import check_fixed
from parqour.evaluation.q_tables import as_q_table
from parqour.exact.metrics import Grade, StartMetrics, exact_grade, start_metrics, summarise
from parqour.exact.solver import Solution
from parqour.intervals import interval_of
from parqour.kinds.base import WorldKind
from parqour.mdps.course import TooManyStatesError
from parqour.mdps.mdp import Mdp
from parqour.races.league import grade_race
from parqour.sim.layouts import DEFAULT_GRADING, training_layouts
from parqour.threads import in_threads
from parqour.worlds.reading import World

FEWEST_EPISODES, EPISODES = 100, 1_000
SAMPLED_STEPS = 200_000  # Past these, and FEWEST_EPISODES, no more episodes are begun.
NO_MDP = "This env has no MDP, so there is no exact grade."


def grade_trained(
    trained: TrainedPolicy,
    settings: Settings,
    world: World | None = None,
    layouts: Sequence[int] | None = None,
) -> Grade:
    """Grade a learner's policy in the way that it was trained: on its layout, or in its races."""
    options, at_home = settings.course_options, world is None and layouts is None
    layouts = _checked_layouts(layouts)
    kind, policy = trained.moved_to(world, layouts[0] if layouts else None)
    if layouts is None and options.layout is not None and kind.generated:
        layouts = [options.layout]

    def on(layouts: Sequence[int] | None) -> Grade:
        if options.runners == 1 or not callable(policy):
            return grade_policy(kind, policy, layouts)
        course = kind.as_course("race")
        return grade_race(course, policy, options.runners, layouts or DEFAULT_GRADING)

    if not (options.train_layouts and at_home):
        return on(layouts)
    seen = training_layouts(None, options.train_layouts)[: len(DEFAULT_GRADING)]
    return on(layouts).model_copy(update={"seen": on(seen)})


def grade_policy(
    kind: WorldKind[World],
    policy: Policy | ArrayLike,
    layouts: Sequence[int] | None = None,
    fixed: bool = True,
) -> Grade:
    """Grade a Q-table, or a function from a batch of observations to actions.

    Unless a function is known to be a `fixed` map of the observation, that is checked first.
    """
    kind.check_layout(layouts)
    layouts = _checked_layouts(layouts)
    if not callable(policy):
        return _grade_q_table(kind, policy, layouts)
    if not kind.has_mdp:
        return _sampled_grade(kind, policy, (), NO_MDP, FEWEST_EPISODES if fixed else 1)
    if kind.has_layouts and layouts is None:
        layouts = DEFAULT_GRADING if kind.generated else [0]
    try:
        if not fixed:
            with kind.player(policy) as player:
                check_fixed(player, layouts or ())
        return _exact_grade(kind, policy, layouts, fixed)
    except NotExactError as error:
        sampled = _sampled_grade(kind, policy, layouts or (), str(error))
        return sampled.model_copy(update={"optimum": _optimum(kind, layouts)})


def tabulated(
    kind: WorldKind[World],
    policy: Policy | Floats,
    layouts: Sequence[int] | None,
    fixed: bool = True,
) -> Iterator[tuple[int | None, Mdp, Ints]]:
    """As `WorldKind.tabulate`, for a Q-table too. That fits one layout."""
    if callable(policy):
        yield from kind.tabulate(policy, layouts, fixed)
    else:
        layout = _only_layout(kind, layouts)
        yield layout, kind.mdp(layout), kind.actions_of(policy, layout)


def _only_layout(kind: WorldKind[World], layouts: Sequence[int] | None) -> int | None:
    return layouts[0] if layouts else 0 if kind.has_layouts else None


def _exact_grade(
    kind: WorldKind[World], policy: Policy | Floats, layouts: Sequence[int] | None, fixed: bool
) -> Grade:
    def measure(one: tuple[int | None, Mdp, Ints]) -> tuple[StartMetrics, list[str]]:
        layout, mdp, actions = one
        solution, where = Solution(mdp), f"Layout {layout}: " if kind.generated else ""
        metrics = start_metrics(solution, actions)._replace(label=np.array([layout]))
        return metrics, [where + note for note in solution.notes]

    try:
        tables = tabulated(kind, policy, layouts, fixed)
        if not kind.has_layouts:
            _, mdp, actions = next(tables)
            return exact_grade(Solution(mdp), actions)
        parts, notes = zip(*in_threads(measure, tables), strict=True)
    except TooManyStatesError as error:
        return Grade(notes=(f"There is no exact grade: {error}",))
    return summarise(parts, next(filter(None, notes), []))


def _optimum(kind: WorldKind[World], layouts: Sequence[int] | None) -> float | None:
    try:
        optima = [Solution(kind.mdp(layout)).optimum for layout in layouts or (None,)]
    except TooManyStatesError:
        return None
    return None if None in optima else float(np.mean(np.array(optima, float)))


def _sampled_grade(
    kind: WorldKind[World], policy: Policy, layouts: Sequence[int], why: str, together: int = 1
) -> Grade:
    """Each layout gets as many episodes as any other."""
    stride, episodes = max(len(layouts), together), list[Episode]()
    wanted = EPISODES if kind.has_mdp else FEWEST_EPISODES
    with kind.player(policy, together) as player:
        played, steps = player.play(range(wanted + stride), layouts), 0
        while len(episodes) < (wanted if steps < SAMPLED_STEPS else FEWEST_EPISODES):
            episodes += islice(played, stride)
            steps += sum(episode.steps for episode in episodes[-stride:])
    scores, lengths, truncated, finished, collisions = np.array(episodes, float).T
    return Grade(
        score=scores.mean(),
        score_interval=interval_of(scores),
        finish_rate=None if np.isnan(finished).all() else np.nan_to_num(finished).mean(),
        steps=lengths.mean(),
        collisions=None if np.isnan(collisions).any() else collisions.mean(),
        truncation_rate=truncated.mean(),
        starts=len(episodes),
        notes=(f"{why} The score is the mean return of {len(episodes):,} sampled episodes.",),
    )


def _grade_q_table(
    kind: WorldKind[World], table: ArrayLike, layouts: Sequence[int] | None
) -> Grade:
    if kind.generated and (layouts is None or len(layouts) != 1):
        raise InputError("a Q-table fits one layout of a course. Name that layout alone.")

    def graded(q: Floats) -> Grade:
        if kind.has_mdp:
            return _exact_grade(kind, q, layouts, fixed=True)
        return grade_policy(kind, QTablePolicy(kind, q))

    layout = _only_layout(kind, layouts)
    q, other_readings = as_q_table(kind.q_axes(layout), table)
    used = kind.mdp(layout).available if kind.has_mdp else True
    if len(faulty := np.argwhere(np.isnan(q) & used)):
        raise InputError(f"the Q-table holds NaN, first in state {faulty[0, 0]}.")
    result = graded(q)
    if not other_readings:
        return result
    for axes, other in other_readings.items():
        if _is_far_better(graded(np.nan_to_num(other)), result):
            raise InputError(
                f"this Q-table is ambiguous: its shape also fits {axes}, and it plays far better "
                "that way. Put its axes in the order [row, column, action], and pass "
                "q.reshape(-1, actions) to say so."
            )
    return result.model_copy(update={"notes": (*result.notes, "Cells were read as (row, column).")})


def _is_far_better(other: Grade, grade: Grade) -> bool:
    if other.regret is not None and grade.regret is not None:
        return other.regret < grade.regret / 2
    if other.score_interval is not None and grade.score_interval is not None:
        return other.score_interval[0] > grade.score_interval[1]
    return False


def _checked_layouts(layouts: Sequence[int] | None) -> Sequence[int] | None:
    if layouts is None:
        return None
    if not isinstance(layouts, range):
        if np.ndim(layouts) != 1 or (len(layouts) and np.asarray(layouts).dtype.kind not in "iu"):
            raise InputError("layouts: give a list or a range of whole numbers.")
        layouts = np.asarray(layouts).tolist()
    if not layouts:
        raise InputError("there are no layouts to grade. In A:B, B must be greater than A.")
    return layouts
