"""What the planner is told: all else about a course it learns."""

from typing import NamedTuple

import numpy as np

from parqour.arrays import Floats, Ints
from parqour.kinds.course import CourseKind
from parqour.sim.checkpoints import ahead


class Objective(NamedTuple):
    """The discount, the time limit and the stated rule for checkpoints; see `sim.checkpoints`."""

    gamma: float
    horizon: int
    passing: np.ndarray  # PASSING [stages, zones]
    latest: Ints  # [stages]
    to_come: Floats  # [stages]: the rewards of the checkpoints that can still be passed
    zones: Ints  # [checkpoints]
    previous: Ints  # [checkpoints]


def objective_of(kind: CourseKind, gamma: float) -> Objective:
    stated = kind.factory.rules.checkpoints
    return Objective(
        float(gamma),
        max(2, kind.time_limit),
        stated.passing,
        stated.latest,
        ahead(stated) @ stated.each["reward"],
        stated.each["zone"].copy(),
        stated.each["previous"].copy(),
    )
