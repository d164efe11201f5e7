"""A layer that looks along a course: learned costs for each cell, summed along the cheapest path.

The layer knows only that a runner goes forwards and sideways. What a cell costs is learned from
the TD error, by one 2 x 1 convolution and one 1 x 1 that every row shares.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from parqour.agents.dqn.cheapest_paths import (
    cheapest_paths,
    cheapest_paths_gradient,
    distinct_pairs,
)

NEAR_ROWS = 3  # The runner's row and those that one action can reach.
GAIN = 10  # On the costs' logarithms, so that they learn faster than the rest.
UNIT = 0.2  # What a step sideways costs at first.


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
