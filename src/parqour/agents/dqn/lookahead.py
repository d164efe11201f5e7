"""A layer that looks along a course: learned prices for each cell, summed along the cheapest way.

The layer knows only that a runner goes forwards and sideways. What a cell costs is learned from
the TD error, by one 2 x 1 convolution and one 1 x 1 that every row shares.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from parqour.agents.dqn.cheapest_paths import cheapest_paths_gradient, distinct_pairs, sweep

NEAR_ROWS = 3  # The runner's row and those that one action can reach.
GAIN = 10  # On the prices' logarithms, so that they learn faster than the rest.
UNIT = 0.2  # What a step sideways costs at first.


class LookAhead(nn.Module):
    """uint8 [batch, 8, rows, columns] -> [batch, features] and a value, [batch, 1].

    The runner is in the middle of row 0.
    """

    def __init__(self, planes: int, rows: int) -> None:
        super().__init__()
        self.near = min(NEAR_ROWS, rows - 1)
        self.features = 3 * self.near
        self.prices = nn.Sequential(nn.Linear(2 * planes, 32), nn.ReLU(), nn.Linear(32, 4))
        for start in self.prices[-1].parameters():  # At first every cell is alike.
            nn.init.zeros_(start)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        # A view holds few different pairs of cells, so convolve each once and look the rest up.
        words = planes.permute(0, 2, 3, 1).cpu().numpy().view(np.int64)[..., 0]
        pairs, cells = distinct_pairs(words)
        looks = torch.from_numpy(pairs.view(np.uint8)).to(planes.device)
        forward, keep, sideways = (GAIN * self.prices(looks / 64)).clamp(-9, 9).split([2, 1, 1], 1)
        prices = torch.cat([UNIT * forward.sinh(), (keep + 4).sigmoid(), UNIT * sideways.exp()], 1)
        ways = _CheapestPaths.apply(prices.cpu(), cells, self.near).to(planes.device)
        best = ways[:, :3].min(dim=1, keepdim=True).values
        # Differences between the ways decide the action, and the small ones matter most.
        return 3 * nn.functional.softsign(4 * (ways - best)), -best


class _CheapestPaths(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, prices: Tensor, cells: np.ndarray, near: int) -> Tensor:
        ways, to_go = sweep(prices.detach().numpy(), cells, near)
        context.swept = (prices.detach().numpy(), cells, to_go)
        return torch.from_numpy(ways.reshape(len(ways), -1))

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        gradient = gradients[0].contiguous().numpy().reshape(len(gradients[0]), -1, 3)
        return torch.from_numpy(cheapest_paths_gradient(gradient, *context.swept)), None, None
