"""What the planner is told of a course, beside what it sees and the trail of each step."""

from typing import NamedTuple

import numpy as np

from parqour._util.arrays import Floats, Ints
from parqour.worlds.course.kind import CourseKind
from parqour.worlds.course.optimism import still_to_gain, still_to_pay
from parqour.worlds.course.rules.checkpoints import ahead


class Objective(NamedTuple):
    """The discount, the time limit and the stated rule for checkpoints; see `rules.checkpoints`."""

    gamma: float
    horizon: int
    timed: bool  # Whether only the first `horizon` steps count, as in the grade at gamma 1.
    itemised: bool  # Whether trails name the blocks that each hop touched; see `prices`.
    passing: np.ndarray  # PASSING [stages, zones]
    latest: Ints  # [stages]
    to_come: Floats  # [stages]: the rewards of the checkpoints that can still be passed
    to_gain: Floats  # [stages]: the same, without those that are costs
    rows_left: Floats  # [stages, rows]: to a finish in the last row; 0 if it may be elsewhere
    zones: Ints  # [checkpoints]
    previous: Ints  # [checkpoints]


def objective_of(kind: CourseKind, gamma: float) -> Objective:
    factory, stated = kind.factory, kind.factory.rules.checkpoints
    counted = np.full(factory.length, float(factory.finishes_last))
    return Objective(
        float(gamma),
        kind.time_limit,
        kind.world.gamma == 1 and kind.world.view.phase,
        kind.world.rules_version >= 3,
        stated.passing,
        stated.latest,
        ahead(stated) @ stated.each["reward"],
        still_to_gain(stated),
        still_to_pay(stated, factory.rules.start_z, counted),
        stated.each["zone"].copy(),
        stated.each["previous"].copy(),
    )
