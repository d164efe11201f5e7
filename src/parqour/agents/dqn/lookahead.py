"""A layer that looks along a course: learned costs for each cell, summed along the cheapest way.

The layer knows only that a runner goes forwards and sideways. What any cell costs is learned from
the TD error, through the same 1 x 1 convolutions for every row.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from parqour.compiled import compiled

LANES = 4  # Independent sets of costs, swept together.
NEAR_ROWS, NEAR_SIDE = 3, 2  # The cells round the runner whose cost to go is passed on.
FORWARD, WEST, EAST = 0, -1, 1


class LookAhead(nn.Module):
    """uint8 [batch, 8, rows, columns], the runner in the middle of row 0 -> [batch, features]."""

    def __init__(self, planes: int, rows: int, columns: int) -> None:
        super().__init__()
        self.near = (min(NEAR_ROWS, rows), min(NEAR_SIDE, columns // 2))
        self.features = self.near[0] * (2 * self.near[1] + 1) * LANES
        self.costs = nn.Sequential(nn.Linear(planes, 32), nn.ReLU(), nn.Linear(32, 2 * LANES))

    def forward(self, planes: Tensor) -> Tensor:
        # A view holds few different cells, so convolve each once and look the rest up.
        words = planes.permute(0, 2, 3, 1).cpu().numpy().view(np.int64)[..., 0]
        kinds, cells = distinct(words)
        looks = torch.from_numpy(kinds.view(np.uint8).reshape(len(kinds), -1)).to(planes.device)
        costs = torch.exp(self.costs(looks / 64).clamp(max=5) - 2)
        to_go = _Sweep.apply(costs.cpu(), cells, *self.near).to(planes.device)
        # Differences between neighbours decide the action, and the small ones matter most.
        middle = self.near[1]
        here = to_go[:, :1, middle : middle + 1]
        relative = to_go - here
        relative[:, :1, middle : middle + 1] = here
        return torch.asinh(4 * relative).flatten(1)


class _Sweep(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, costs: Tensor, cells: np.ndarray, rows: int, side: int) -> Tensor:
        to_go, ways = cost_to_go(costs.detach().numpy(), cells, rows, side)
        context.route = (cells, ways, len(costs))
        return torch.from_numpy(to_go)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None, None]:
        gradient = gradients[0].contiguous().numpy()
        return torch.from_numpy(cost_gradient(gradient, *context.route)), None, None, None


@compiled
def distinct(words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the different words, and int32 [batch, rows, columns] that indexes them."""
    batch, rows, columns = words.shape
    cells = np.empty((batch, rows, columns), np.int32)
    kinds, count = np.empty(words.size, np.int64), 0
    slots = np.full(1024, -1, np.int32)
    for sample in range(batch):
        for row in range(rows):
            for column in range(columns):
                word = words[sample, row, column]
                slot = np.uint64(word * -7046029254386353131) >> np.uint64(54)
                # A clash only lists a word twice, which costs time and changes no result.
                if slots[slot] < 0 or kinds[slots[slot]] != word:
                    slots[slot], kinds[count] = count, word
                    count += 1
                cells[sample, row, column] = slots[slot]
    return kinds[:count].copy(), cells


@compiled
def cost_to_go(
    costs: np.ndarray, cells: np.ndarray, near_rows: int, near_side: int
) -> tuple[np.ndarray, np.ndarray]:
    """Sweep from the far row, where C = 0, back to the runner's.

    C(z, x) = min(forward(z + 1, x) + C(z + 1, x), sideways(z, x +- 1) + C(z, x +- 1))

    Args:
        costs: [kinds, 2 * LANES]: what it costs to enter a cell forwards, then sideways.
        cells: [batch, rows, columns] of kinds.

    Returns:
        C near the runner, [batch, near_rows, 2 * near_side + 1, LANES], and the cheapest way out
        of every cell, [rows, columns, LANES, batch].
    """
    batch, rows, columns = cells.shape
    near = np.zeros((batch, near_rows, 2 * near_side + 1, LANES), np.float32)
    ways = np.zeros((rows, columns, LANES, batch), np.int8)
    to_go = np.zeros((columns, LANES, batch), np.float32)
    entry = np.empty((columns, 2 * LANES, batch), np.float32)
    # The batch is the innermost axis, so that the processor works on many samples at once.
    for row in range(rows - 1, -1, -1):
        if row < rows - 1:
            for column in range(columns):
                for lane in range(LANES):
                    for sample in range(batch):
                        to_go[column, lane, sample] += entry[column, lane, sample]
        for column in range(columns):
            for sample in range(batch):
                kind = cells[sample, row, column]
                for cost in range(2 * LANES):
                    entry[column, cost, sample] = costs[kind, cost]
        for way in (WEST, EAST):
            for step in range(1, columns):
                column = step if way == WEST else columns - 1 - step
                for lane in range(LANES):
                    here, there = to_go[column, lane], to_go[column + way, lane]
                    price, taken = entry[column + way, LANES + lane], ways[row, column, lane]
                    for sample in range(batch):
                        detour = there[sample] + price[sample]
                        taken[sample] = way if detour < here[sample] else taken[sample]
                        here[sample] = min(detour, here[sample])
        for column in range(2 * near_side + 1 if row < near_rows else 0):
            for lane in range(LANES):
                for sample in range(batch):
                    value = to_go[columns // 2 - near_side + column, lane, sample]
                    near[sample, row, column, lane] = value
    return near, ways


@compiled
def cost_gradient(
    gradient: np.ndarray, cells: np.ndarray, ways: np.ndarray, kinds: int
) -> np.ndarray:
    """Return d loss / d costs, given d loss / d C near the runner: each flows along its way."""
    batch, rows, columns = cells.shape
    near_rows, first = gradient.shape[1], (columns - gradient.shape[2]) // 2
    result = np.zeros((kinds, 2 * LANES), np.float32)
    flow = np.empty(columns, np.float32)
    for sample in range(batch):
        for lane in range(LANES):
            flow[:] = 0
            west, east = first, columns - 1 - first  # All the flow lies between these.
            for row in range(rows - 1):
                if row < near_rows:
                    west, east = min(west, first), max(east, columns - 1 - first)
                    for column in range(gradient.shape[2]):
                        flow[first + column] += gradient[sample, row, column, lane]
                reached_west, reached_east = columns, -1
                for source in range(west, east + 1):
                    amount, column = flow[source], source
                    if amount == 0:
                        continue
                    flow[source] = 0
                    while ways[row, column, lane, sample] != FORWARD:
                        column += ways[row, column, lane, sample]
                        result[cells[sample, row, column], LANES + lane] += amount
                    flow[column] += amount
                    reached_west, reached_east = min(reached_west, column), max(reached_east, column)
                west, east = reached_west, reached_east
                for column in range(west, east + 1):
                    result[cells[sample, row + 1, column], lane] += flow[column]
    return result
