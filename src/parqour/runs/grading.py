"""Grading anybody's policy on a world."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from parqour.catalog import check_layout, has_table, is_generated, table_of
from parqour.errors import InputError
from parqour.exact.grade import Grade, bounded_grade, mark, summarise
from parqour.exact.solver import Solution
from parqour.runs.intervals import interval_of
from parqour.runs.rollouts import Policy, as_table_policy, batches_of, play
from parqour.runs.sampling import sample_episodes
from parqour.sim.batch import check_actions
from parqour.sim.layouts import DEFAULT_GRADING
from parqour.tables.course import TooManyStatesError, slot_table
from parqour.tables.mdp import Mdp
from parqour.worlds.course import Course
from parqour.worlds.gym import GymWorld
from parqour.worlds.reading import World

STATES_AT_ONCE = 1024
SAMPLED_EPISODES = 100


class Attempt(NamedTuple):
    """A policy beside the optimum, in one table."""

    layout: int | None
    solution: Solution
    policy: np.ndarray  # int [states]


def grade(world: World, policy: Policy | ArrayLike, layouts: Sequence[int] | None = None) -> Grade:
    """Grade a function from a batch of observations to actions, or a Q-table [states, actions]."""
    if isinstance(world, GymWorld) and not has_table(world):
        check_layout(world, layouts)
        return _sampled_grade(world, policy)
    marks = []
    try:
        for layout, solution, actions in attempts(world, policy, layouts):
            if solution.mdp.slack:
                return bounded_grade(solution, actions)
            part = mark(solution, actions)
            marks.append(part if layout is None else part._replace(label=np.array([layout])))
    except TooManyStatesError as error:
        return Grade(notes=(f"There is no exact grade: {error}",))
    return summarise(marks)


def _sampled_grade(world: GymWorld, policy: Policy | ArrayLike) -> Grade:
    if not callable(policy):
        raise InputError(f"{world.name} has no table, so it takes a function and not a Q-table.")
    returns, lengths = sample_episodes(world, policy, DEFAULT_GRADING[:SAMPLED_EPISODES])
    note = (
        "This env has no table, so there is no exact grade. The score is the mean "
        f"return of {len(returns)} sampled episodes."
    )
    score = {"score": returns.mean(), "score_interval": interval_of(returns)}
    return Grade.model_validate(
        score | {"steps": lengths.mean(), "starts": len(returns), "notes": [note]}
    )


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
    world: World, policy: Policy | ArrayLike, layouts: Sequence[int] | None = None
) -> Iterator[Attempt]:
    check_layout(world, layouts)
    layouts = checked_layouts(layouts)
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
        for batch in batches_of(world, layouts):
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


def read_q_table(path: Path) -> np.ndarray:
    try:
        return np.array(np.lib.format.open_memmap(path, "r"))
    except (ValueError, EOFError):
        raise InputError(
            f"{path}: this is no run folder, nor a .npy array of numbers. Save a Q-table as an "
            "array of [states, actions] with numpy.save, or pass it to parqour.grade in Python."
        ) from None


def _as_q_table(mdp: Mdp, table: ArrayLike) -> np.ndarray:
    q = _from_mapping(mdp, table) if isinstance(table, Mapping) else np.asarray(table)
    if q.dtype.kind not in "fiub" or q.shape[-1:] != (mdp.actions,) or q.size != mdp.available.size:
        raise InputError(
            f"the policy does not fit the world: a Q-table for it is {mdp.states} states by "
            f"{mdp.actions} actions of numbers, and this is {q.dtype} with shape {q.shape}."
        )
    q = q.reshape(mdp.available.shape).astype(float)
    if len(faulty := np.argwhere(np.isnan(q) & mdp.available)):
        raise InputError(f"the Q-table holds NaN, first in state {faulty[0, 0]}.")
    return q


def _from_mapping(mdp: Mdp, table: Mapping) -> np.ndarray:
    """Read {state: values} or {(state, action): value}. What is left out is 0."""
    q = np.zeros(mdp.available.shape)
    for key, values in table.items():
        try:
            if np.min(key) < 0 or np.shape(values) != q[key].shape:
                raise IndexError
            q[key] = values
        except (IndexError, TypeError, ValueError):
            raise InputError(
                f"the Q-table's entry for {key!r} does not fit. Map each state's number, from 0 to "
                f"{mdp.states - 1}, to {mdp.actions} values, or each (state, action) to one."
            ) from None
    return q
