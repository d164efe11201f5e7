"""The cheapest path across a view, given a cost for each kind of cell; and its gradient."""

from typing import Any

import numpy as np

from parqour._util.compiled import compiled, inlined

# Columns of `costs`. AT_EDGE replaces FORWARD at the sides of the view, where there may be a
# path that goes on just out of view.
FORWARD, AT_EDGE, KEEP, SIDEWAYS = range(4)
WEST, AHEAD, EAST = range(3)  # The paths out of a cell.


@compiled
def distinct_pairs(words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the pairs of a cell and the cell ahead of it, in int64 [batch, rows, columns].

    Return the pairs, [kinds, 2], and each cell's kind, [batch, rows - 1, columns].
    """
    batch, rows, columns = words.shape
    cells = np.empty((batch, rows - 1, columns), np.uint32)
    pairs, count = np.empty((cells.size + 1, 2), np.int64), 0
    slots = np.full(1 << 14, -1, np.int32)
    for sample in range(batch):
        for row in range(rows - 1):
            for column in range(columns):
                here, ahead = words[sample, row, column], words[sample, row + 1, column]
                mixed = here * -7046029254386353131 + ahead * -4658895280553007687
                slot = np.uint64(mixed) >> np.uint64(50)
                kind = slots[slot]
                # A clash only lists a pair twice, which costs time and changes no result.
                if kind < 0 or pairs[kind, 0] != here or pairs[kind, 1] != ahead:
                    kind = slots[slot] = count
                    pairs[kind, 0], pairs[kind, 1] = here, ahead
                    count += 1
                cells[sample, row, column] = kind
    return pairs[:count].copy(), cells


@inlined
def _forward_column(x: int, columns: int) -> int:
    return AT_EDGE if x == 0 or x == columns - 1 else FORWARD


@inlined
def _forwards(costs: np.ndarray, kinds: np.ndarray, ahead: np.ndarray, x: int) -> float:
    return costs[kinds[x], _forward_column(x, len(kinds))] + costs[kinds[x], KEEP] * ahead[x]


@compiled
def cheapest_paths(
    costs: np.ndarray, cells: np.ndarray, near: int
) -> tuple[np.ndarray, np.ndarray]:
    """Work out the cost to go, C, from the far row, where it is 0, back to the runner's.

    C(z, x) = min(forward(z, x) + keep(z, x) C(z + 1, x), sideways(z, x +- 1) + C(z, x +- 1))

    Args:
        costs: float32 [kinds, 4].
        cells: [batch, rows, columns] of kinds.
        near: how many rows of the middle column to return the paths out of.

    Returns:
        The three terms of that minimum, [batch, near, 3]; and C, [batch, rows + 1, columns].
    """
    batch, rows, columns = cells.shape
    to_go = np.empty((batch, rows + 1, columns), np.float32)
    paths, middle = np.empty((batch, near, 3), np.float32), columns // 2
    to_go[:, rows] = 0
    for row in range(rows - 1, -1, -1):
        # A row of every sample in turn, so that the processor overlaps their chains of minima.
        for sample in range(batch):
            here, ahead, kinds = to_go[sample, row], to_go[sample, row + 1], cells[sample, row]
            best: Any = np.float32(np.inf)
            for x in range(columns):
                best = here[x] = min(best, _forwards(costs, kinds, ahead, x))
                best += costs[kinds[x], SIDEWAYS]
            best = np.float32(np.inf)
            for x in range(columns - 1, -1, -1):
                best = here[x] = min(best, here[x])
                best += costs[kinds[x], SIDEWAYS]
            if row < near:
                paths[sample, row, AHEAD] = _forwards(costs, kinds, ahead, middle)
                for side in (WEST, EAST):
                    x = middle + side - AHEAD
                    paths[sample, row, side] = here[x] + costs[kinds[x], SIDEWAYS]
    return paths, to_go


@compiled
def cheapest_paths_gradient(
    gradient: np.ndarray, costs: np.ndarray, cells: np.ndarray, to_go: np.ndarray
) -> np.ndarray:
    """Return d loss / d costs, given d loss / d paths: each flows along its cheapest path."""
    batch, rows, columns = cells.shape
    result, middle = np.zeros(costs.shape, np.float32), columns // 2
    arriving, leaving = np.empty(columns, np.float32), np.empty(columns, np.float32)
    for sample in range(batch):
        arriving[:] = 0
        for row in range(rows):
            here, ahead, kinds = to_go[sample, row], to_go[sample, row + 1], cells[sample, row]
            leaving[:] = 0
            if row < gradient.shape[1]:
                leaving[middle] = gradient[sample, row, AHEAD]
                for side in (WEST, EAST):
                    arriving[middle + side - AHEAD] += gradient[sample, row, side]
                    result[kinds[middle + side - AHEAD], SIDEWAYS] += gradient[sample, row, side]
            for source in range(columns):
                amount = arriving[source]
                if amount:
                    x = source
                    for side in (-1, 1):
                        while 0 <= x + side < columns and (x - source) * side >= 0:
                            if here[x] != here[x + side] + costs[kinds[x + side], SIDEWAYS]:
                                break
                            x += side
                            result[kinds[x], SIDEWAYS] += amount
                    leaving[x] += amount
            for x in range(columns):
                arriving[x] = 0
                amount = leaving[x]
                if amount:
                    result[kinds[x], _forward_column(x, columns)] += amount
                    result[kinds[x], KEEP] += amount * ahead[x]
                    arriving[x] = amount * costs[kinds[x], KEEP]
    return result
