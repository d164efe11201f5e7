"""An upper bound on the return from each stage and row of a course, to guide a search."""

import numpy as np

from parqour._util.arrays import Floats
from parqour.worlds.course.rules.checkpoints import ahead
from parqour.worlds.course.rules.state import NONE, Checkpoints


def still_to_gain(checkpoints: Checkpoints) -> Floats:
    """Return [stages]: the most that checkpoints can yet give."""
    return ahead(checkpoints) @ checkpoints.each["reward"].clip(0)


def still_to_pay(checkpoints: Checkpoints, start_row: int, row_costs: Floats) -> Floats:
    """Return [stages, rows]: the sum of `row_costs` over the rows that lie ahead to the south.

    `row_costs` is [rows]: the least that entering each from the north can cost, and 0 beyond the
    first finish. A fall can bring a runner forward to its checkpoint, so none is behind that.
    """
    lines, rows = checkpoints.each["row"], np.arange(len(row_costs))
    if (lines == NONE).any():  # A fall may lead to any of a checkpoint's marked cells.
        return np.zeros((len(checkpoints.latest), len(rows)))
    respawns = np.maximum(np.append(lines, start_row)[checkpoints.latest], start_row)
    return (row_costs.sum() - row_costs.cumsum())[np.maximum(rows, respawns[:, None])]


def optimistic_values(to_gain: Floats, to_pay: Floats, finish: float, failure: float) -> Floats:
    """Return U(stage, row) = to_gain + max(finish - to_pay, failure), [stages, rows].

    `finish` and `failure` are the most that each kind of ending gives. If no other reward is
    positive, then r + U(s') <= U(s) for every step.
    """
    return to_gain[:, None] + np.maximum(finish - to_pay, failure)
