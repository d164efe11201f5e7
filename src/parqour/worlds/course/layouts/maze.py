"""The maze section: a random spanning tree of rooms, by Kruskal's algorithm."""

from typing import Annotated

import numpy as np
from pydantic import Field

from parqour._util.arrays import Bools, Ints
from parqour._util.compiled import compiled
from parqour._util.rng import Rng
from parqour.worlds.course.layouts.canvas import Canvas
from parqour.worlds.course.layouts.registry import Length, Size, section_type
from parqour.worlds.schema import Share

HEDGE = ("floor", "wall", "wall")  # Too high to jump on to.


@section_type
def maze(
    plan: Canvas,
    rng: Rng,
    length: Annotated[Length, Field(ge=5)] = 13,
    corridor: Size = 1,
    loops: Share = 0.05,
) -> None:
    """Hedges with one way in and one out. `loops` is the share of inner ones that are cut."""
    plan.floor(length)
    plan.longest_route += length * plan.width // (corridor + 1)
    # The plan has a cell for each room, and one for each hedge beside or between them.
    rows, columns = _plan_cells(length - 4, corridor), _plan_cells(plan.width, corridor)
    shape = (int(rows[-1]) + 1, int(columns[-1]) + 1)
    z, x = np.indices(shape)
    between = (z + x) % 2 == 1
    one, other = [
        ((z + side * (z % 2)) * shape[1] + x + side * (x % 2))[between] for side in (-1, 1)
    ]
    count = int(between.sum())
    cut = _spanning_tree(rng.shuffled(count), one, other, z.size) | rng.chance(loops, count)
    hedges = np.broadcast_to(z % 2 + x % 2 > 0, (plan.layouts, *shape)).copy()
    hedges[:, between] = ~cut
    plan.paint(HEDGE, slice(2, -2), hedges[:, rows[:, None], columns])
    for row in (slice(1, 2), slice(-2, -1)):
        plan.paint(HEDGE, row, columns != 2 * rng.below((shape[1] + 1) // 2, 1, 1))


def _plan_cells(cells: int, corridor: int) -> Ints:
    """Return the plan's cell for each of the course's, along one axis. The last may be wide."""
    room, along = np.divmod(np.arange(cells), corridor + 1)
    last = max(0, (cells + 1) // (corridor + 1) - 1)
    return np.minimum(2 * room + (along == corridor), 2 * last)


@compiled
def _spanning_tree(order: Ints, one: Ints, other: Ints, nodes: int) -> Bools:
    """Return [layouts, edges]: each edge, taken in `order`, that joins two trees."""
    taken = np.zeros(order.shape, np.bool_)
    for layout in range(len(order)):
        parent = np.arange(nodes)
        for edge in order[layout]:
            a, b = _root(parent, one[edge]), _root(parent, other[edge])
            parent[a], taken[layout, edge] = b, a != b
    return taken


@compiled
def _root(parent: Ints, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node
