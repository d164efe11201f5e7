"""A learned model beside the real rules, on one layout of a course."""

from typing import NamedTuple

import numpy as np

from parqour._util.arrays import Floats
from parqour.agents.planner.policy import PlannerPolicy
from parqour.agents.policy import TrainedPolicy
from parqour.worlds.course.mdp import slot_mdp
from parqour.worlds.course.rules.batch import Batch
from parqour.worlds.course.rules.keys import unpack


class ModelCheck(NamedTuple):
    """Its maps are [rows, columns], with NaN where no runner can be."""

    layout: int
    values: Floats  # The highest at any level and phase.
    wrong: Floats  # The share of steps from the cell whose outcome is predicted wrongly.
    steps: int  # Every action in every state that can be reached.
    wrong_steps: int


def check_model(trained: TrainedPolicy, layout: int) -> ModelCheck | None:
    """Return None if the policy has no model."""
    if not isinstance(trained, PlannerPolicy):
        return None
    kind = trained.kind
    batch, size = Batch.of(kind.factory, [layout]), (kind.factory.length, kind.factory.width)
    listed = slot_mdp(batch, 0)
    mdp, keys = listed.mdp, listed.keys
    states = np.stack(unpack(batch.rules, *size, keys), axis=1)
    beliefs = trained.beliefs(batch.observe()[0], states)
    real, pairs = mdp.outcomes, mdp.available.shape
    elsewhere = (beliefs.next_state != states[real.next_state.reshape(pairs)]).any(axis=2)
    wrong = (
        (beliefs.termination != real.termination.reshape(pairs))
        | ~np.isclose(beliefs.reward, mdp.rewards)
        | (elsewhere & mdp.goes_on.reshape(pairs))
    )
    cells, (values, mistakes, tries) = tuple(states[:, 2:4].T), np.zeros((3, *size))
    values[:] = np.nan
    np.fmax.at(values, cells, np.where(np.isfinite(beliefs.values), beliefs.values, np.nan))
    np.add.at(mistakes, cells, wrong.sum(axis=1))
    np.add.at(tries, cells, mdp.actions)
    return ModelCheck(
        layout, values, mistakes / np.where(tries, tries, np.nan), wrong.size, int(wrong.sum())
    )
