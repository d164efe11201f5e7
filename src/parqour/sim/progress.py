"""A potential on progress along a course, worked out from its stated rewards alone."""

import numpy as np

from parqour.sim.layouts.factory import Factory
from parqour.worlds.schema import GOAL


def clear_run_values(factory: Factory) -> np.ndarray:
    """Return what a straight run to the finish would collect if nothing were in the way.

    Phi(k, z) = command_reward + rewards on entering the next row + gamma Phi(k', z + 1),
    as [checkpoints passed, rows]. It knows nothing of any layout's obstacles.
    """
    rules, gamma = factory.rules, factory.course.gamma
    goals = rules.blocks["termination"][rules.palette] == GOAL
    finish_reward = rules.blocks["reward"][rules.palette][goals].max()
    finish_row = np.flatnonzero(goals.any(axis=1)[factory.draw([0]).ground[0]].any(axis=1))[-1]
    passed = np.arange(len(rules.checkpoints) + 1)
    total = np.append(0, np.cumsum(rules.checkpoints["reward"]))
    values = np.full((len(passed), factory.length), rules.command_reward + finish_reward)
    for row in range(finish_row - 1, -1, -1):
        then = np.maximum(passed, np.searchsorted(rules.checkpoints["row"], row + 1, side="right"))
        rest = finish_reward if row + 1 == finish_row else gamma * values[then, row + 1]
        values[:, row] = rules.command_reward + total[then] - total + rest
    return values
