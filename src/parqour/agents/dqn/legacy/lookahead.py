"""A network with a planner inside: learned costs for each cell, summed along the cheapest path.

Its look-ahead layer knows only that a runner goes forwards and sideways. What a cell costs is
learned from the TD error, by one 2 x 1 convolution and one 1 x 1 that every row shares.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from parqour.agents.dqn.head import Head
from parqour.agents.dqn.legacy.cheapest_paths import (
    AHEAD,
    cheapest_paths,
    cheapest_paths_gradient,
    distinct_pairs,
)
from parqour.agents.dqn.legacy.course_encoder import close_by
from parqour.agents.dqn.settings import DqnSettings
from parqour.worlds.course.rules.observe import PLANES
from parqour.worlds.course.schema import Course

NEAR_ROWS = 3  # The runner's row and those that one action can reach.
GAIN = 10  # On the costs' logarithms, so that they learn faster than the rest.
LEAN = 0.6  # How much of a path's extra cost is charged to the actions that set off on it.
UNIT = 0.2  # What a step sideways costs at first.


class LookAheadNetwork(nn.Module):
    """Two 3 x 3 convolutions over the cells close by, beside a LookAhead over the whole view.

    Q(a) = -(the cheapest path's cost) - LEAN (the extra cost of a's path) + head_share head(a)
    """

    lean: Tensor

    def __init__(self, course: Course, settings: DqnSettings) -> None:
        super().__init__()
        view, actions = course.view, len(course.actions)
        self.runner_row = view.behind
        self.rows, self.columns = close_by(view)
        size = np.array([part.stop - part.start for part in (self.rows, self.columns)])
        padding = int(size.min() < 5)
        self.close = nn.Sequential(
            nn.Conv2d(len(PLANES), 16, 3, padding=padding),
            nn.ReLU(),
            nn.Conv2d(16, 32, 3, padding=padding),
            nn.ReLU(),
        ).to(memory_format=torch.channels_last)
        self.far = LookAhead(len(PLANES), view.ahead + 1)
        features = 32 * int(np.prod(size - 4 * (1 - padding))) + self.far.features
        self.head, self.head_share = (
            Head(features, actions, settings),
            settings.retired["head_share"],
        )
        self.register_buffer("lean", -LEAN * _directions_taken(course))

    def forward(self, planes: Tensor) -> Tensor:
        planes = planes.contiguous(memory_format=torch.channels_last)
        close = self.close(planes[:, :, self.rows, self.columns] / 128)
        far, value = self.far(planes[:, :, self.runner_row :])
        head = self.head(torch.cat([close.permute(0, 2, 3, 1).flatten(1), far], dim=1))
        return value + far[:, :3] @ self.lean + self.head_share * head


def _directions_taken(course: Course) -> Tensor:
    """Return [west, ahead or east, actions]: 1 where an action's first command goes that way."""
    taken = torch.zeros(3, len(course.actions))
    for index, action in enumerate(course.actions):
        east, _, south = course.moves_of(action)[0]
        taken[AHEAD + east, index] = east != 0 or south > 0
    return taken


class LookAhead(nn.Module):
    """uint8 [batch, 8, rows, columns] -> [batch, features] and a value, [batch, 1].

    The runner is in the middle of row 0.
    """

    def __init__(self, planes: int, rows: int) -> None:
        super().__init__()
        self.near = min(NEAR_ROWS, rows - 1)
        self.features = 3 * self.near
        # It gives the costs. Stored weights are keyed by this attribute's name.
        self.prices = nn.Sequential(nn.Linear(2 * planes, 32), nn.ReLU(), nn.Linear(32, 4))
        for start in self.prices[-1].parameters():  # At first every cell is alike.
            nn.init.zeros_(start)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        # A view holds few different pairs of cells, so convolve each once and look the rest up.
        words = planes.permute(0, 2, 3, 1).cpu().numpy().view(np.int64)[..., 0]
        pairs, cells = distinct_pairs(words)
        looks = torch.from_numpy(pairs.view(np.uint8)).to(planes.device)
        forward, keep, sideways = (GAIN * self.prices(looks / 64)).clamp(-9, 9).split([2, 1, 1], 1)
        costs = torch.cat([UNIT * forward.sinh(), (keep + 4).sigmoid(), UNIT * sideways.exp()], 1)
        paths = _CheapestPaths.apply(costs.cpu(), cells, self.near).to(planes.device)
        best = paths[:, :3].min(dim=1, keepdim=True).values
        # Differences between the paths decide the action, and the small ones matter most.
        return 3 * nn.functional.softsign(4 * (paths - best)), -best


class _CheapestPaths(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, costs: Tensor, cells: np.ndarray, near: int) -> Tensor:
        paths, to_go = cheapest_paths(costs.detach().numpy(), cells, near)
        context.swept = (costs.detach().numpy(), cells, to_go)
        return torch.from_numpy(paths.reshape(len(paths), -1))

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        gradient = gradients[0].contiguous().numpy().reshape(len(gradients[0]), -1, 3)
        return torch.from_numpy(cheapest_paths_gradient(gradient, *context.swept)), None, None
