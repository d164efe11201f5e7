"""Grading a policy on a world: exactly where that is right, and otherwise by playing."""

from collections.abc import Iterator, Sequence
from numbers import Integral

import numpy as np

from parqour._util.arrays import Floats
from parqour._util.formatting import number
from parqour._util.threads import in_threads
from parqour.agents.policy import TrainedPolicy
from parqour.agents.settings import Settings
from parqour.agents.tabular.policy import QTablePolicy
from parqour.envs.answers import Returns, chances_of, meaning_of
from parqour.envs.layouts import DEFAULT_GRADING, training_layouts
from parqour.envs.policy import (
    NOT_FIXED,
    Adapter,
    NotExactError,
    Policy,
    PolicyOutput,
    TooManyWaysError,
)
from parqour.errors import InputError
from parqour.grading.adapters.agents import AdaptedAgent, AgentLike, adapt_agent, read_as_of
from parqour.grading.adapters.functions import MEANINGS, described
from parqour.grading.adapters.options import Agent
from parqour.grading.adapters.tables import Table, TransposedError, as_table
from parqour.grading.courses import Measured, measure_episodes
from parqour.grading.determinism import check_fixed
from parqour.grading.diagnosis import diagnose
from parqour.grading.races import grade_race
from parqour.grading.sampling import (
    EFFORT,
    EFFORT_WITH_MDP,
    FEWEST,
    MOST_EPISODES,
    beside_bounds,
    beside_optimum,
    sampled_grade,
)
from parqour.mdp.mdp import Mdp, TooManyStatesError
from parqour.mdp.reachability import reachable
from parqour.solver.chain import Chain
from parqour.solver.metrics import (
    Grade,
    exact_grade,
    start_metrics,
    summarise,
)
from parqour.solver.solution import Solution
from parqour.worlds.course.kind import CourseKind
from parqour.worlds.course.schema import as_course
from parqour.worlds.kind import WorldKind
from parqour.worlds.registry import build_world
from parqour.worlds.schema import World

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
    adapted = adapt_agent(agent, world, layouts[0] if layouts else None)
    if adapted.run is not None and not callable(Agent(agent).agent):
        return grade_trained(adapted.run.agent(), adapted.run.settings, world, layouts, episodes)
    return grade_adapted(adapted, layouts, strict, episodes)


def grade_adapted(
    adapted: AdaptedAgent,
    layouts: Sequence[int] | None,
    strict: bool = True,
    episodes: int | None = None,
) -> Grade:
    kind, policy, words = adapted.kind, adapted.policy, adapted.read_as
    kind.layouts.check(layouts)
    if adapted.table is None:
        grade = grade_policy(kind, policy, layouts, adapted.fixed, episodes)
    else:
        table, policy, words = table_of(adapted, layouts)
        grade = _grade_table(kind, table, policy, layouts, strict, episodes)
    changes: dict[str, object] = {"read_as": described(words, policy)}
    if isinstance(policy, Adapter) and policy.broke_masks:
        policy.masks = True
        masked = grade_policy(kind, policy, layouts, adapted.fixed, episodes)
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
    options, at_home = settings.episode_options, world is None and layouts is None
    layouts = checked_layouts(settings.layouts if at_home else layouts)
    kind, policy = trained.moved_to(world, layouts[0] if layouts else None)
    layouts = layouts or kind.layouts.trained_on(options.layout)

    def on(layouts: Sequence[int] | None) -> Grade:
        if options.runners == 1 or not callable(policy):
            grade = grade_policy(kind, policy, layouts, episodes=episodes)
        else:
            course = as_course(kind.world, "race")
            # Races on one layout differ too, as each has its own luck.
            races = layouts or kind.layouts.several(kind.layouts.graded or ()) or DEFAULT_GRADING
            grade = grade_race(course, policy, options.runners, races)
        return grade.model_copy(update={"read_as": described(read_as_of(trained, settings), None)})

    grade = on(layouts)
    if settings.own_code and at_home and grade.optimum is not None:
        found = diagnose(kind, options.layout, Table(trained.q_table()), settings.gamma)
        return grade.model_copy(update=found._asdict())
    if options.train_layouts and at_home:
        count = len(layouts or kind.layouts.graded or ())
        seen = on(training_layouts(None, options.train_layouts)[:count])
        grade = grade.model_copy(update={"seen": seen})
    if settings.other_worlds and kind.world.name == trained.kind.world.name:
        others = map(build_world, settings.other_worlds)
        each = {one.name: grade_trained(trained, settings, one, layouts) for one in others}
        grade = grade.model_copy(update={"courses": {kind.world.name: grade} | each})
    return grade


def grade_policy(
    kind: WorldKind,
    policy: Policy | Floats | None,
    layouts: Sequence[int] | None = None,
    fixed: bool = True,
    episodes: int | None = None,
) -> Grade:
    """Grade a Q-table, a function from a batch of observations to actions, or None, the solver's.

    Unless a function is known to be a `fixed` map of the observation, that is checked first.
    """
    kind.layouts.check(layouts)
    if episodes is not None and not (
        isinstance(episodes, Integral) and 2 <= episodes <= MOST_EPISODES
    ):
        raise InputError(f"episodes: give a whole number from 2 to {MOST_EPISODES:,}.")
    return _graded(kind, policy, layouts or kind.layouts.graded, fixed, episodes).about(kind.world)


def _graded(
    kind: WorldKind,
    policy: Policy | Floats | None,
    layouts: Sequence[int] | None,
    fixed: bool,
    episodes: int | None,
) -> Grade:
    if policy is not None and not kind.has_mdp:
        policy = policy if callable(policy) else QTablePolicy(kind, policy)
        # A stored run is graded on as many episodes as it was, and layouts are each played once.
        effort = FEWEST if layouts or kind.world.rules_version < 3 else EFFORT
        return sampled_grade(kind, policy, layouts or (), NO_MDP, effort, episodes, together=fixed)
    if not callable(policy):
        return _exact_grade(kind, policy, layouts, fixed)
    try:
        if isinstance(policy, Adapter) and policy.is_known_to_remember:
            raise NotExactError(NOT_FIXED)
        if not fixed:
            with kind.play.player(policy) as player:
                check_fixed(player, layouts or ())
        return _exact_grade(kind, policy, layouts, fixed)
    except NotExactError as error:
        layouts = layouts and layouts[:episodes]
        sampled = sampled_grade(
            kind,
            policy,
            layouts or (),
            str(error),
            EFFORT_WITH_MDP,
            episodes,
            together=isinstance(error, TooManyWaysError),
        )
        return beside_optimum(kind, layouts, sampled)


def _tabulated(
    kind: WorldKind,
    policy: Policy | Floats | None,
    layouts: Sequence[int] | None,
    fixed: bool = True,
) -> Iterator[tuple[int | None, Mdp, PolicyOutput]]:
    """As `Play.tabulate`, for the solver's policy too, and for a Q-table."""

    def solved(layout: int | None) -> tuple[int | None, Mdp, PolicyOutput]:
        return layout, (mdp := kind.mdp(layout)), Solution(mdp).best_stationary

    if policy is None:
        yield from in_threads(solved, layouts or (None,))
    elif callable(policy):
        yield from kind.play.tabulate(policy, layouts, fixed)
    else:
        layout = kind.layouts.only(layouts)
        yield layout, kind.mdp(layout), kind.play.actions_of(policy, layout)


def _exact_grade(
    kind: WorldKind,
    policy: Policy | Floats | None,
    layouts: Sequence[int] | None,
    fixed: bool,
) -> Grade:
    def measure(one: tuple[int | None, Mdp, PolicyOutput]) -> Measured:
        layout, solution, actions = one[0], Solution(one[1]), one[2]
        return start_metrics(solution, actions)._replace(label=np.array([layout])), solution.notes

    try:
        tables, measured = _tabulated(kind, policy, layouts, fixed), None
        if not layouts:
            _, mdp, actions = next(tables)
            return exact_grade(Solution(mdp), actions)
        if isinstance(kind, CourseKind) and not isinstance(policy, np.ndarray):
            measured = measure_episodes(kind, policy, layouts, fixed)
        measured = measured or [*in_threads(measure, tables)]
    except TooManyStatesError as error:
        return beside_bounds(kind, layouts, Grade(notes=(f"There is no exact grade: {error}",)))
    noted, notes = next((one for one in measured if one[1]), measured[0])
    where, parts = kind.layouts.label(noted.label[0], "Layout {}: "), [one[0] for one in measured]
    grade = summarise(parts, [where + note for note in notes])
    if not kind.has_mdp:  # Others get a sampled grade there, and are compared by their scores.
        return grade.model_copy(update={"scores": tuple(part.value.item() for part in parts)})
    return grade


def policy_of(
    adapted: AdaptedAgent, layout: int | None
) -> tuple[WorldKind, Policy | Floats | None]:
    """Return the world as an agent sees it, and what plays there, be it a table or a function."""
    if adapted.table is None:
        return adapted.kind, adapted.policy
    return adapted.kind, table_of(adapted, adapted.kind.layouts.one(layout))[1]


def table_for(adapted: AdaptedAgent) -> Table:
    """Return any agent's Q-table, or else its choices, on a world whose states are observed."""
    kind, policy = adapted.kind, adapted.policy
    if adapted.table is not None:
        return table_of(adapted, None)[0]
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
    return Table(np.eye(kind.mdp().actions)[kind.play.actions_of(policy)], has_values=False)


def table_of(
    adapted: AdaptedAgent, layouts: Sequence[int] | None
) -> tuple[Table, Policy | Floats, str]:
    """Return somebody's table, checked; the policy that it stands for; and what it is, in words."""
    kind, given, reading = adapted.kind, adapted.table, adapted.reading
    axes = kind.encoding.q_axes(layouts[0] if layouts else None)  # It says if no table fits.
    layout, table = kind.layouts.only(layouts), as_table(axes, given)
    used = np.ones(table.q.shape, bool)
    if (available := kind.encoding.available(layout)) is not None:
        used = available & reachable(mdp := kind.mdp(layout), mdp.starts, available)[:, None]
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
        if (
            available is not None
            and kind.mdp(layout).permitted is None
            and kind.play.sample.masks is None
        ):
            return table, q, words + f", {MEANINGS[returns]}" * table.has_values
    else:
        acts = np.ones((len(q), 1), bool) if available is None else available.any(1, keepdims=True)
        q = chances_of(q * acts, returns, None if available is None else available | ~acts)
        table, returns = Table(q, has_values=False), "probabilities"
    return table, _looked_up(kind, q, layout, returns, bool(reading.masks)), words


def _looked_up(
    kind: WorldKind, q: Floats, layout: int | None, returns: Returns, masks: bool
) -> Adapter:
    return kind.play.adapt(
        lambda batch: q[kind.encoding.as_states(batch, layout)], returns=returns, masks=masks
    )


def _grade_table(
    kind: WorldKind,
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
        found = diagnose(kind, kind.layouts.only(layouts), table)
        grade = grade.model_copy(update=found._asdict())
    return grade.about(kind.world, table)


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
