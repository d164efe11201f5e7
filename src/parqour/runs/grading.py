"""Grading anybody's policy on a world."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from parqour.catalog import check_layout, is_generated, table_of
from parqour.errors import InputError
from parqour.exact.grade import Grade, mark, summarise
from parqour.exact.solver import Solution
from parqour.runs.rollouts import Policy, as_table_policy, batches_of, play
from parqour.sim.batch import check_actions
from parqour.sim.layouts import DEFAULT_GRADING
from parqour.sim.layouts.factory import Factory
from parqour.tables.course import TooManyStatesError, slot_table
from parqour.tables.mdp import Mdp
from parqour.worlds.course import Course
from parqour.worlds.reading import World

STATES_AT_ONCE = 1024


class Attempt(NamedTuple):
    """A policy beside the optimum, in one table."""

    layout: int | None
    solution: Solution
    policy: np.ndarray  # int [states]


def grade(world: World, policy: Policy | ArrayLike, layouts: Sequence[int] | None = None) -> Grade:
    """Grade a function from a batch of observations to actions, or a Q-table [states, actions]."""
    marks = []
    try:
        for layout, solution, actions in attempts(world, policy, layouts):
            part = mark(solution, actions)
            marks.append(part if layout is None else part._replace(label=np.array([layout])))
    except TooManyStatesError as error:
        return Grade(notes=(f"There is no exact grade: {error}",))
    return summarise(marks)


def attempts(
    world: World, policy: Policy | ArrayLike, layouts: Sequence[int] | None = None
) -> Iterator[Attempt]:
    check_layout(world, layouts)
    if layouts is not None and not len(layouts):
        raise InputError("there are no layouts to grade. In A:B, B must be greater than A.")
    if not isinstance(world, Course):
        mdp = table_of(world)
        yield Attempt(None, Solution(mdp), actions_in(mdp, policy))
    elif not callable(policy):
        if is_generated(world) and (layouts is None or len(layouts) != 1):
            raise InputError("a Q-table fits one layout of a course. Name that layout alone.")
        layout = layouts[0] if layouts else 0
        mdp = table_of(world, layout)
        yield Attempt(layout, Solution(mdp), actions_in(mdp, policy))
    else:
        if layouts is None:
            layouts = DEFAULT_GRADING if world.generated else [0]
        for batch in batches_of(Factory(world), layouts):
            played = play(batch, policy)
            for slot, number in enumerate(batch.numbers.tolist()):
                mdp, keys = slot_table(batch, slot)
                yield Attempt(number, Solution(mdp), as_table_policy(played, slot, keys))


def actions_in(mdp: Mdp, policy: Policy | ArrayLike) -> np.ndarray:
    """Return int [states]: what a policy does in a table whose observation is the state."""
    if not callable(policy):
        return mdp.greedy(_as_q_table(mdp, policy))
    actions, acting = np.zeros(mdp.states, np.int64), np.flatnonzero(mdp.choices)
    for states in np.array_split(acting, -(-len(acting) // STATES_AT_ONCE)):
        actions[states] = check_actions(policy(states.copy()), len(states), mdp.actions)
    return actions % np.maximum(mdp.choices, 1)


def _as_q_table(mdp: Mdp, table: ArrayLike) -> np.ndarray:
    q = np.asarray(table)
    if q.dtype.kind not in "fiub" or q.shape[-1:] != (mdp.actions,) or q.size != mdp.available.size:
        raise InputError(
            f"the policy does not fit the world: a Q-table for it is {mdp.states} states by "
            f"{mdp.actions} actions of numbers, and this is {q.dtype} with shape {q.shape}."
        )
    q = q.reshape(mdp.available.shape).astype(float)
    if len(faulty := np.argwhere(np.isnan(q) & mdp.available)):
        raise InputError(f"the Q-table holds NaN, first in state {faulty[0, 0]}.")
    return q
