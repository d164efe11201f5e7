"""Grading anybody's policy on a world: exactly where that is right, and otherwise by playing."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import ArrayLike

from parqour.catalog import check_layout, has_table, is_generated, table_of
from parqour.errors import InputError
from parqour.exact.grade import Grade, exact_grade, mark, summarise
from parqour.exact.solver import Solution
from parqour.runs.determinism import NotFixedError, asked_repeatedly, check_fixed
from parqour.runs.episodes import Episode, Player, asker
from parqour.runs.intervals import interval_of
from parqour.runs.q_tables import Axes, as_q_table
from parqour.runs.rollouts import Policy, as_table_policy, batches_of, play
from parqour.sim.batch import check_actions
from parqour.sim.layouts import DEFAULT_GRADING
from parqour.tables.course import TooManyStatesError, slot_table
from parqour.tables.gym import true_of_masked_actions
from parqour.tables.mdp import Mdp, masked_argmax
from parqour.tables.paths import reachable
from parqour.worlds.course import Course
from parqour.worlds.grid import Grid
from parqour.worlds.gym import GymWorld
from parqour.worlds.reading import World
from parqour.worlds.repeating import follows_its_seed
from parqour.worlds.spaces import Observations

STATES_AT_ONCE = 1024
FEWEST_EPISODES, EPISODES = 100, 1_000
SAMPLED_STEPS = 200_000  # Past these, and FEWEST_EPISODES, no more episodes are begun.
NO_TABLE = "This env has no table, so there is no exact grade."
NOT_FIXED = "The policy is random or keeps state, so it has no exact value."
BREAKS_MASK = "The policy takes actions that the env's action_mask forbids, where P does not hold."


class Attempt(NamedTuple):
    """A policy beside the optimum, in one table."""

    layout: int | None
    solution: Solution
    policy: np.ndarray  # int [states]


def grade(
    world: World,
    policy: Policy | ArrayLike,
    layouts: Sequence[int] | None = None,
    fixed: bool = True,
) -> Grade:
    """Grade a Q-table, or a function from a batch of observations to actions.

    Unless a function is known to be a `fixed` map of the observation, that is checked first.
    """
    check_layout(world, layouts)
    layouts = checked_layouts(layouts)
    if not callable(policy):
        return _grade_q_table(world, policy, layouts)
    if isinstance(world, GymWorld) and not has_table(world):
        together = FEWEST_EPISODES if fixed and follows_its_seed(world) else 1
        return _sampled_grade(world, policy, (), NO_TABLE, together)
    if isinstance(world, Course) and layouts is None:
        layouts = DEFAULT_GRADING if world.generated else [0]
    try:
        if not fixed:
            with Player(world, policy) as player:
                check_fixed(player, layouts or ())
        return _exact_grade(attempts(world, policy, layouts, fixed), world)
    except NotFixedError as error:
        sampled = _sampled_grade(world, policy, layouts or (), str(error) or NOT_FIXED)
        return sampled.model_copy(update={"optimum": _optimum(world, layouts)})


def _exact_grade(tried: Iterator[Attempt], world: World) -> Grade:
    marks, notes = [], list[str]()
    try:
        for layout, solution, actions in tried:
            if layout is None:
                return exact_grade(solution, actions)
            marks.append(mark(solution, actions)._replace(label=np.array([layout])))
            where = f"Layout {layout}: " if is_generated(world) else ""
            notes = notes or [where + note for note in solution.notes]
    except TooManyStatesError as error:
        return Grade(notes=(f"There is no exact grade: {error}",))
    return summarise(marks, notes)


def _optimum(world: World, layouts: Sequence[int] | None) -> float | None:
    try:
        if not isinstance(world, Course):
            return Solution(table_of(world)).optimum
        optima = [
            Solution(slot_table(batch, slot).mdp).optimum
            for batch in batches_of(world, layouts or [0])
            for slot in range(len(batch.numbers))
        ]
    except TooManyStatesError:
        return None
    return None if None in optima else float(np.mean(np.array(optima, float)))


def _sampled_grade(
    world: World, policy: Policy, layouts: Sequence[int], why: str, together: int = 1
) -> Grade:
    """Each layout gets as many episodes as any other."""
    stride, episodes = max(len(layouts), together), list[Episode]()
    wanted = FEWEST_EPISODES if why == NO_TABLE else EPISODES
    with Player(world, policy, together) as player:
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


def _grade_q_table(world: World, table: ArrayLike, layouts: Sequence[int] | None) -> Grade:
    if is_generated(world) and (layouts is None or len(layouts) != 1):
        raise InputError("a Q-table fits one layout of a course. Name that layout alone.")

    def graded(q: np.ndarray) -> Grade:
        if isinstance(world, GymWorld) and not has_table(world):
            return grade(world, table_policy(world, q))
        return _exact_grade(attempts(world, q, layouts), world)

    q, transposed = as_q_table(q_table_axes(world, layouts[0] if layouts else None), table)
    result = graded(q)
    if transposed is None:
        return result
    if _is_far_better(graded(np.nan_to_num(transposed)), result):
        raise InputError(
            "this Q-table is ambiguous: the map is square, and it plays far better as [x, y] than "
            "as [row, column]. Say which by numbering the cells in reading order: "
            "q.transpose(1, 0, 2).reshape(-1, actions) for [x, y], or q.reshape(-1, actions)."
        )
    return result.model_copy(update={"notes": (*result.notes, "Cells were read as (row, column).")})


def _is_far_better(other: Grade, grade: Grade) -> bool:
    if other.regret is not None and grade.regret is not None:
        return other.regret < grade.regret / 2
    return bool(other.score_interval and grade.score_interval) and (
        other.score_interval[0] > grade.score_interval[1]  # type: ignore[index]
    )


def q_table_axes(world: World, layout: int | None = None) -> Axes:
    if not isinstance(world, GymWorld):
        mdp, is_map = table_of(world, layout), isinstance(world, Grid)
        return Axes(mdp.states, mdp.actions, getattr(world, "shape", ()), is_map)
    interface = world.interface
    if (count := interface.observations.count) is None:
        raise InputError(f"{world.name} has too many observations for a Q-table. Give a function.")
    shape = interface.map_shape or interface.observations.shape
    numbering = (interface.observations.number, interface.first_action)
    return Axes(count, interface.actions, shape, bool(interface.map_shape), *numbering)


def table_policy(world: GymWorld, q: np.ndarray) -> Policy:
    """Return a Q-table's greedy policy, in the env's own observations and actions."""
    interface = world.interface
    _check_no_nan(q, np.True_)

    def policy(observations: Any, action_mask: np.ndarray | None = None) -> np.ndarray:
        states = [*map(interface.observations.number, observations)]
        return interface.first_action + masked_argmax(q[states], action_mask)

    return policy


def checked_layouts(layouts: Any) -> Sequence[int] | None:
    if layouts is None:
        return None
    if not isinstance(layouts, range):
        if np.ndim(layouts) != 1 or (len(layouts) and np.asarray(layouts).dtype.kind not in "iu"):
            raise InputError("layouts: give a list or a range of whole numbers.")
        layouts = np.asarray(layouts).tolist()
    if not layouts:
        raise InputError("there are no layouts to grade. In A:B, B must be greater than A.")
    return layouts


def attempts(
    world: World, policy: Policy | np.ndarray, layouts: Sequence[int] | None, fixed: bool = True
) -> Iterator[Attempt]:
    if not isinstance(world, Course):
        mdp = table_of(world)
        yield Attempt(None, Solution(mdp), actions_in(world, mdp, policy, fixed))
    elif not callable(policy):
        layout = layouts[0] if layouts else 0
        mdp = table_of(world, layout)
        yield Attempt(layout, Solution(mdp), actions_in(world, mdp, policy))
    else:

        def ask(observations: Any, _: None = None) -> np.ndarray:
            return check_actions(policy(observations), len(observations), len(world.actions))

        checked = asked_repeatedly(ask, 1 if fixed else 2)  # type: ignore[arg-type]
        for batch in batches_of(world, layouts or [0]):
            played = play(batch, lambda observations: checked(observations, None))
            for slot, number in enumerate(batch.numbers.tolist()):
                mdp, keys = slot_table(batch, slot)
                yield Attempt(number, Solution(mdp), as_table_policy(played, slot, keys))


def actions_in(
    world: World, mdp: Mdp, policy: Policy | np.ndarray, fixed: bool = True
) -> np.ndarray:
    """Return int [states]: what a policy does in a table whose observation is the state."""
    if not callable(policy):
        _check_no_nan(policy, mdp.available)
        return mdp.greedy(policy)
    space: Any = Discrete(mdp.states)
    first_action = 0
    if isinstance(world, GymWorld):
        space, first_action = world.interface.observations.space, world.interface.first_action
    ask = asker(policy, Observations(space), mdp.actions, first_action)
    ask = asked_repeatedly(ask, 1 if fixed else int(np.clip(50_000 // mdp.states, 2, 30)))
    actions, acting = np.zeros(mdp.states, np.int64), np.flatnonzero(mdp.choices)
    for states in np.array_split(acting, -(-len(acting) // STATES_AT_ONCE)):
        masks = None if mdp.permitted is None else mdp.permitted[states]
        actions[states] = ask(states + space.start, masks)
    if isinstance(world, GymWorld) and mdp.permitted is not None:
        taken = np.arange(mdp.actions) == actions[:, None]
        breaks_mask = (taken & ~mdp.permitted)[reachable(mdp, mdp.starts, taken)].any()
        if breaks_mask and not true_of_masked_actions(world):
            raise NotFixedError(BREAKS_MASK)
    return actions % np.maximum(mdp.choices, 1)


def _check_no_nan(q: np.ndarray, available: Any) -> None:
    if len(faulty := np.argwhere(np.isnan(q) & available)):
        raise InputError(f"the Q-table holds NaN, first in state {faulty[0, 0]}.")
