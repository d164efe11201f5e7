"""Proven bounds on the optimum of a layout whose changing cells make too many states."""

from dataclasses import replace

import numpy as np

from parqour._util.arrays import Floats
from parqour.mdp.mdp import Mdp, Relaxed, TooManyStatesError
from parqour.worlds.course.blocks import Block
from parqour.worlds.course.layouts.factory import Factory
from parqour.worlds.course.mdp import CourseMdp, as_course_mdp, explored_mdp, slot_mdp, starts_of
from parqour.worlds.course.rules.batch import Batch
from parqour.worlds.course.rules.progress import heading_of
from parqour.worlds.course.schema import Course
from parqour.worlds.course.situations import (
    ROOMS,
    Onward,
    explore,
    tracking_all,
)


def bounding_mdp(batch: Batch, slot: int) -> CourseMdp:
    """Return a smaller MDP whose optimum is no higher, with a `relaxed` one whose is no lower.

    In the first, losing ground ends the episode as badly as it could go on. In the second, each
    cell is whatever suits the runner, and every block that pays once has paid at the start.
    """
    factory, rules, layout = batch.factory, batch.rules, batch.layout(slot)
    onward = Onward(*heading_of(factory), _worst_return(factory))
    try:
        lower = explored_mdp(batch, slot, onward)
    except TooManyStatesError:  # The states nearest to the start still prove something.
        tracked, onward = tracking_all(layout), onward._replace(truncates=True)
        nearest = explore(rules, layout, starts_of(batch, slot), tracked, onward, most=ROOMS[0])
        lower = as_course_mdp(batch, nearest, tracked)
    blocks, once = rules.blocks.copy(), _paid_once(factory.course)
    blocks["reward"][once > 0] = 0
    bonus = once[rules.palette].sum(axis=1)  # Of each kind of column.
    columns = rules.changes.columns[layout.ground[layout.mutable]][["first_form", "forms"]]
    gains = sum(bonus[rules.changes.forms[at : at + count]].max() for at, count in columns.tolist())
    free = rules._replace(blocks=blocks)
    wild = explore(free, layout, starts_of(batch, slot), tracking_all(layout), Onward(), wild=True)
    relaxed = Relaxed(_choosing_outcomes(as_course_mdp(batch, wild, None).mdp), float(gains))
    return replace(lower, mdp=replace(lower.mdp, slack=True, relaxed=relaxed))


def best_known_mdp(batch: Batch, slot: int) -> CourseMdp:
    try:
        return slot_mdp(batch, slot)
    except TooManyStatesError:
        if not batch.rules.changing:
            raise
        return bounding_mdp(batch, slot)


def _choosing_outcomes(mdp: Mdp) -> Mdp:
    """Return the MDP whose actions in each state are all the outcomes of this one's."""
    choices = np.diff(mdp.outcomes.first[:: mdp.actions]).astype(np.int32)
    first = np.append(0, (np.arange(choices.max()) < choices[:, None]).cumsum()).astype(np.int32)
    outcomes = mdp.outcomes._replace(first=first, probability=np.ones(first[-1]))
    return replace(mdp, outcomes=outcomes, choices=choices, breadth_first=False)


def _paid_once(course: Course) -> Floats:
    """Return [blocks]: the reward of each that is gone for good once it has paid, and else 0."""
    blocks = course.all_blocks

    def pays_once(block: Block) -> bool:
        after = blocks[block.becomes] if block.becomes else None
        return after is not None and not (block.solid or after.becomes or after.reward > 0)

    return np.array([max(0, block.reward) * pays_once(block) for block in blocks.values()], float)


def _worst_return(factory: Factory) -> float:
    """Return a sum that no episode's rewards can fall below."""
    rules, gamma = factory.rules, factory.course.gamma
    costs = [rules.command_reward, rules.fall_reward, rules.actions["reward"].min()]
    costs += [*rules.blocks["reward"], *rules.checkpoints.each["reward"]]
    step = (1 + rules.actions["commands"].max()) * np.minimum(costs, 0).sum()
    return float(step * (factory.time_limit if gamma == 1 else 1 / (1 - gamma)))
