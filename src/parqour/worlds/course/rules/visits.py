"""The plane that `view.visits` adds: how often the runner has been in each cell in this episode."""

import numpy as np

from parqour._util.compiled import kernel
from parqour.mdp.terminations import RUNNING
from parqour.worlds.course.rules.observe import FULL, Views, corner

PER_DOUBLING = 32
# The byte for each count n is 32 log2(1 + n), so that 1 and 2 differ as plainly as 20 and 40.
SHADES = np.minimum(FULL, np.rint(PER_DOUBLING * np.log2(1 + np.arange(FULL + 1)))).astype(np.uint8)


@kernel
def count_visits(visits: np.ndarray, runners: np.ndarray) -> None:
    """Add 1, up to FULL, to each runner's own cell of `visits`, which is uint8 [seats, z, x]."""
    for seat in range(len(runners)):
        runner = runners[seat]
        if runner.termination == RUNNING and visits[seat, runner.z, runner.x] < FULL:
            visits[seat, runner.z, runner.x] += 1


@kernel
def show_visits(
    views: Views, visits: np.ndarray, runners: np.ndarray, seats: np.ndarray, out: np.ndarray
) -> None:
    """Write the last plane of `out` [len(seats), planes, rows, columns], which starts zeroed."""
    _, length, width = visits.shape
    for index, seat in enumerate(seats):
        north, west = corner(views, runners[seat])
        first, last = max(0, west), min(width, west + views.columns)
        for z in range(max(0, north), min(length, north + views.rows)):
            counts, row = visits[seat, z, first:last], out[index, -1, z - north, first - west :]
            for x in range(len(counts)):
                row[x] = SHADES[counts[x]]
