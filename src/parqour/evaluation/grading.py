"""Grading a policy on a world: exactly where that is right, and otherwise by playing."""

from collections.abc import Iterator, Sequence
from numbers import Integral

import numpy as np

from parqour.agents.policy import TrainedPolicy
from parqour.agents.settings import Settings
from parqour.agents.tabular.policy import QTablePolicy
from parqour.arrays import Floats
from parqour.displayed import Subject
from parqour.entrants.entrant import AgentLike, Entrant, entrant, read_as_of
from parqour.entrants.functions import MEANINGS, described
from parqour.entrants.options import Agent
from parqour.entrants.tables import Table, TransposedError, as_table
from parqour.episodes.answers import Returns, chances_of, meaning_of
from parqour.episodes.policy import NOT_FIXED, Adapter, Answers, NotExactError, Policy
from parqour.errors import InputError
from parqour.evaluation.determinism import check_fixed
from parqour.evaluation.diagnosis import diagnose
from parqour.evaluation.sampling import MOST_EPISODES, beside_optimum, sampled_grade
from parqour.exact.chain import Chain
from parqour.exact.metrics import (
    Grade,
    StartMetrics,
    exact_grade,
    script_metrics,
    start_metrics,
    summarise,
)
from parqour.exact.solver import Solution
from parqour.formatting import number
from parqour.kinds.base import WorldKind
from parqour.mdps.course import TooManyStatesError
from parqour.mdps.mdp import Mdp
from parqour.mdps.reachability import reachable
from parqour.mdps.routes import Script
from parqour.races.league import grade_race
from parqour.sim.layouts import DEFAULT_GRADING, training_layouts
from parqour.threads import in_threads
from parqour.worlds.reading import World

NO_MDP = "It has no MDP, so there is no exact grade."


def grade_agent(
    world: World,
    agent: AgentLike,
    layouts: Sequence[int] | None = None,
    strict: bool = True,
    episodes: int | None = None,
) -> Grade:
    """Grade anybody's agent. If `strict`, a table whose axes seem to be swapped is refused."""
    layouts = checked_layouts(layouts)
    entered = entrant(agent, world, layouts[0] if layouts else None)
    if entered.run is not None and not callable(Agent(agent).agent):
        return grade_trained(entered.run.agent(), entered.run.settings, world, layouts, episodes)
    return grade_entrant(entered, layouts, strict, episodes)


def grade_entrant(
    entered: Entrant,
    layouts: Sequence[int] | None,
    strict: bool = True,
    episodes: int | None = None,
) -> Grade:
    kind, policy, words = entered.kind, entered.policy, entered.read_as
    kind.check_layout(layouts)
    if entered.table is None:
        grade = grade_policy(kind, policy, layouts, entered.fixed, episodes)
    else:
        table, policy, words = table_of(entered, layouts)
        grade = _grade_table(kind, table, policy, layouts, strict, episodes)
    changes: dict[str, object] = {"read_as": described(words, policy)}
    if isinstance(policy, Adapter) and policy.broke_masks:
        policy.masks = True
        masked = grade_policy(kind, policy, layouts, entered.fixed, episodes)
        policy.masks = False
        if (figure := masked.value if masked.score is None else masked.score) not in (
            grade.value,
            grade.score,
        ):
            changes["with_masks"] = figure
            grade = grade.with_notes(
                f"If it chose only among the actions that the env's masks permit, it would get "
                f"{number(figure)}. To grade it so, pass masks=True."
            )
    return grade.model_copy(update=changes)


def grade_trained(
    trained: TrainedPolicy,
    settings: Settings,
    world: World | None = None,
    layouts: Sequence[int] | None = None,
    episodes: int | None = None,
) -> Grade:
    """Grade a learner's policy in the way that it was trained: on its layout, or in its races."""
    options, at_home = settings.course_options, world is None and layouts is None
    layouts = checked_layouts(layouts)
    kind, policy = trained.moved_to(world, layouts[0] if layouts else None)
    if layouts is None and options.layout is not None and (kind.generated or kind.sampled_layouts):
        layouts = [options.layout]

    def on(layouts: Sequence[int] | None) -> Grade:
        if options.runners == 1 or not callable(policy):
            grade = grade_policy(kind, policy, layouts, episodes=episodes)
        else:
            course = kind.as_course("race")
            grade = grade_race(course, policy, options.runners, layouts or DEFAULT_GRADING)
        return grade.model_copy(update={"read_as": described(read_as_of(trained, settings), None)})

    if settings.own_code and at_home and kind.has_mdp:
        found = diagnose(kind, options.layout, Table(trained.q_table()), settings.gamma)
        return on(layouts).model_copy(update=found._asdict())
    if not (options.train_layouts and at_home):
        return on(layouts)
    seen = training_layouts(None, options.train_layouts)[: len(DEFAULT_GRADING)]
    return on(layouts).model_copy(update={"seen": on(seen)})


def grade_policy(
    kind: WorldKind[World],
    policy: Policy | Floats | None,
    layouts: Sequence[int] | None = None,
    fixed: bool = True,
    episodes: int | None = None,
) -> Grade:
    """Grade a Q-table, a function from a batch of observations to actions, or None, the solver's.

    Unless a function is known to be a `fixed` map of the observation, that is checked first.
    """
    kind.check_layout(layouts)
    if episodes is not None and not (
        isinstance(episodes, Integral) and 2 <= episodes <= MOST_EPISODES
    ):
        raise InputError(f"episodes: give a whole number from 2 to {MOST_EPISODES:,}.")
    grade = _graded(kind, policy, layouts, fixed, episodes)
    grade._subject = Subject(kind.world)
    return grade


def _graded(
    kind: WorldKind[World],
    policy: Policy | Floats | None,
    layouts: Sequence[int] | None,
    fixed: bool,
    episodes: int | None,
) -> Grade:
    if policy is not None and not callable(policy):
        _only_layout(kind, layouts)
        if kind.has_mdp:
            return _exact_grade(kind, policy, layouts, fixed)
        policy = QTablePolicy(kind, policy)
    if policy is not None and not kind.has_mdp:
        layouts = layouts or kind.sampled_layouts
        return sampled_grade(kind, policy, layouts, NO_MDP, episodes, together=fixed)
    if kind.has_layouts and layouts is None:
        layouts = DEFAULT_GRADING if kind.generated else [0]
    if policy is None:
        return _exact_grade(kind, policy, layouts or kind.sampled_layouts or None, fixed)
    try:
        if isinstance(policy, Adapter) and policy.is_known_to_remember:
            raise NotExactError(NOT_FIXED)
        if not fixed:
            with kind.player(policy) as player:
                check_fixed(player, layouts or ())
        return _exact_grade(kind, policy, layouts, fixed)
    except NotExactError as error:
        layouts = layouts and layouts[:episodes]
        sampled = sampled_grade(kind, policy, layouts or (), str(error), episodes)
        return beside_optimum(kind, layouts, sampled)


def _tabulated(
    kind: WorldKind[World],
    policy: Policy | Floats | None,
    layouts: Sequence[int] | None,
    fixed: bool = True,
) -> Iterator[tuple[int | None, Mdp, Answers | Script]]:
    """As `WorldKind.tabulate`, for the solver's policy too, and for a Q-table."""

    def solved(layout: int | None) -> tuple[int | None, Mdp, Answers | Script]:
        return layout, (mdp := kind.mdp(layout)), Solution(mdp).best_stationary

    if policy is None:
        yield from in_threads(solved, layouts or (None,))
    elif callable(policy):
        yield from kind.tabulate(policy, layouts, fixed)
    else:
        layout = _only_layout(kind, layouts)
        yield layout, kind.mdp(layout), kind.actions_of(policy, layout)


def _only_layout(kind: WorldKind[World], layouts: Sequence[int] | None) -> int | None:
    if kind.generated and (layouts is None or len(layouts) != 1):
        raise InputError("a Q-table fits one layout of a course. Name that layout alone.")
    return layouts[0] if layouts else 0 if kind.has_layouts else None


def _exact_grade(
    kind: WorldKind[World],
    policy: Policy | Floats | None,
    layouts: Sequence[int] | None,
    fixed: bool,
) -> Grade:
    def measure(one: tuple[int | None, Mdp, Answers | Script]) -> tuple[StartMetrics, list[str]]:
        layout, mdp, actions = one
        solution, where = Solution(mdp), f"Layout {layout}: " if kind.generated else ""
        measured = (
            script_metrics(solution, actions)
            if isinstance(actions, Script)
            else start_metrics(solution, actions)
        )
        metrics = measured._replace(label=np.array([layout]))
        return metrics, [where + note for note in solution.notes]

    try:
        tables = _tabulated(kind, policy, layouts, fixed)
        if not (kind.has_layouts or kind.sampled_layouts):
            _, mdp, actions = next(tables)
            assert not isinstance(actions, Script)
            return exact_grade(Solution(mdp), actions)
        parts, notes = zip(*in_threads(measure, tables), strict=True)
    except TooManyStatesError as error:
        return Grade(notes=(f"There is no exact grade: {error}",))
    grade = summarise(parts, next(filter(None, notes), []))
    if kind.sampled_layouts:  # Others get a sampled grade there, and are compared by their scores.
        return grade.model_copy(update={"scores": tuple(part.value.item() for part in parts)})
    return grade


def policy_of(
    entered: Entrant, layout: int | None
) -> tuple[WorldKind[World], Policy | Floats | None]:
    """Return the world as an agent sees it, and what plays there, be it a table or a function."""
    if entered.table is None:
        return entered.kind, entered.policy
    layouts = [layout or 0] if entered.kind.has_layouts else None
    return entered.kind, table_of(entered, layouts)[1]


def table_for(entered: Entrant) -> Table:
    """Return any agent's Q-table, or else its choices, on a world whose states are observed."""
    kind, policy = entered.kind, entered.policy
    if entered.table is not None:
        return table_of(entered, None)[0]
    if isinstance(policy, TrainedPolicy) and policy.has_q_values:
        return Table(policy.q_table())
    if policy is None:
        if (best := (solution := Solution(kind.mdp())).q) is None or solution.timed:
            return Table(np.eye(kind.mdp().actions)[solution.best_stationary], has_values=False)
        # Of equal actions, the arrow must be the solver's own.
        return Table(
            np.where(
                Chain(solution.mdp, solution.unlimited).taken, np.nextafter(best, np.inf), best
            )
        )
    if not callable(policy):
        return Table(policy)
    return Table(np.eye(kind.mdp().actions)[kind.actions_of(policy)], has_values=False)


def table_of(entered: Entrant, layouts: Sequence[int] | None) -> tuple[Table, Policy | Floats, str]:
    """Return somebody's table, checked; the policy that it stands for; and what it is, in words."""
    kind, given, reading = entered.kind, entered.table, entered.reading
    layout = _only_layout(kind, layouts)
    table = as_table(kind.q_axes(layout), given)
    used = np.ones(table.q.shape, bool)
    if kind.has_mdp:
        used = (mdp := kind.mdp(layout)).available & reachable(mdp, mdp.starts, mdp.available)[
            :, None
        ]
    if len(faulty := np.argwhere(np.isnan(table.q) & used)):
        lacks = "holds NaN or a blank" if table.has_values else "names no action of this world"
        raise InputError(f"the Q-table {lacks}, first in state {faulty[0, 0]}.")
    q = np.where(np.isnan(table.q), 0, table.q)
    if reading.returns == "actions" and table.has_values:
        raise InputError("returns: this table has a number for each action, and not actions.")
    returns = (reading.returns or meaning_of(q[used.any(axis=1)])) if table.has_values else "values"
    words = "A table" if table.has_values else "A table of an action for each state"
    words += " by (row, column)" * bool(table.other_readings)
    if returns == "values":
        table = table._replace(q=q)
        if kind.has_mdp and kind.mdp(layout).permitted is None and kind.sample.masks is None:
            return table, q, words + f", {MEANINGS[returns]}" * table.has_values
    else:
        available = kind.mdp(layout).available if kind.has_mdp else None
        acts = np.ones((len(q), 1), bool) if available is None else available.any(1, keepdims=True)
        q = chances_of(q * acts, returns, None if available is None else available | ~acts)
        table, returns = Table(q, has_values=False), "probabilities"
    return table, _looked_up(kind, q, layout, returns, bool(reading.masks)), words


def _looked_up(
    kind: WorldKind[World], q: Floats, layout: int | None, returns: Returns, masks: bool
) -> Adapter:
    return kind.adapt(lambda batch: q[kind.as_states(batch, layout)], returns=returns, masks=masks)


def _grade_table(
    kind: WorldKind[World],
    table: Table,
    policy: Policy | Floats,
    layouts: Sequence[int] | None,
    strict: bool,
    episodes: int | None,
) -> Grade:
    grade = grade_policy(kind, policy, layouts, episodes=episodes)
    for axes, other in table.other_readings.items() if strict else ():
        if _is_far_better(grade_policy(kind, np.nan_to_num(other), layouts), grade):
            raise TransposedError(
                f"this Q-table is ambiguous: its shape also fits {axes}, and it plays far better "
                "transposed that way. Put its axes in the order [row, column, action], and pass "
                "q.reshape(-1, actions) to say so."
            )
    if grade.regret is not None:
        found = diagnose(kind, _only_layout(kind, layouts), table)
        grade = grade.model_copy(update=found._asdict())
    grade._subject = Subject(kind.world, table)
    return grade


def _is_far_better(other: Grade, grade: Grade) -> bool:
    if other.regret is not None and grade.regret is not None:
        return other.regret < grade.regret / 2
    if other.score_interval is not None and grade.score_interval is not None:
        return other.score_interval[0] > grade.score_interval[1]
    return False


def checked_layouts(layouts: Sequence[int] | None) -> Sequence[int] | None:
    if layouts is None:
        return None
    if not isinstance(layouts, range):
        if np.ndim(layouts) != 1 or (len(layouts) and np.asarray(layouts).dtype.kind not in "iu"):
            raise InputError("layouts: give a list or a range of whole numbers.")
        layouts = np.asarray(layouts).tolist()
    if not layouts:
        raise InputError("there are no layouts to grade. In A:B, B must be greater than A.")
    return layouts
