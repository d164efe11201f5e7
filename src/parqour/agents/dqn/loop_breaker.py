"""A fixed rule that gets a greedy policy out of the loops that its Q-values would hold it in."""

import numpy as np
import torch
from torch import Tensor, nn

from parqour.agents.dqn.defaults import seen_from_runner
from parqour.agents.dqn.settings import DqnSettings
from parqour.worlds.course.aids import step_cost
from parqour.worlds.course.rules.visits import SHADES
from parqour.worlds.course.schema import Course
from parqour.worlds.kind import WorldKind

FREE_VISITS = 2
LARGEST = 25  # Well below what the learner is charged for a death, so that it never chooses one.


class LoopBreaker(nn.Module):
    """On the n-th visit to a cell, add min(n - 2, 25) steps' cost to one action, each in its turn.

    It reads n from the plane of visits, so the policy is still a fixed map of the observation.
    """

    bonuses: Tensor

    def __init__(self, course: Course) -> None:
        super().__init__()
        self.row, self.column = course.view.behind, course.view.side
        shades, visits = np.unique(SHADES, return_index=True)
        bonuses = np.zeros((len(SHADES), len(course.actions)), np.float32)
        turns = np.arange(len(shades)) % len(course.actions)
        bonuses[shades, turns] = step_cost(course) * np.clip(visits - FREE_VISITS, 0, LARGEST)
        self.register_buffer("bonuses", torch.tensor(bonuses), persistent=False)

    def forward(self, planes: Tensor) -> Tensor:
        return self.bonuses[planes[:, -1, self.row, self.column].long()]

    def of(self, observations: np.ndarray) -> np.ndarray:
        return self(torch.from_numpy(observations)).numpy()


def loop_breaker_for(kind: WorldKind, settings: DqnSettings) -> LoopBreaker | None:
    course = seen_from_runner(kind)
    return LoopBreaker(course) if course and settings.visits else None
