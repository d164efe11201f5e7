"""Progress along a course, worked out from its finish, checkpoints and stated rewards alone."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parqour._util.arrays import Bools, Floats, Ints
from parqour.mdp.terminations import GOAL
from parqour.worlds.course.layouts.factory import Factory
from parqour.worlds.course.rules.checkpoints import ahead
from parqour.worlds.course.rules.state import NONE


class ClearRun(NamedTuple):
    """A walk to the finish, by each marked checkpoint in turn, as if nothing were in the way.

    Both arrays are [stages, rows, columns].
    """

    values: Floats  # Phi(s) = command_reward + the next cell's rewards + gamma Phi(s')
    steps: Ints

    def value(self, runners: NDArray[np.void]) -> Floats:
        return self.values[runners["checkpoints"], runners["z"], runners["x"]]

    def steps_left(self, runners: NDArray[np.void]) -> Ints:
        return self.steps[runners["checkpoints"], runners["z"], runners["x"]]


@lru_cache(maxsize=2)
def clear_run(factory: Factory) -> ClearRun:
    rules, gamma, checkpoints = factory.rules, factory.course.gamma, factory.rules.checkpoints
    goals = rules.blocks["termination"][rules.palette] == GOAL
    finish_reward = rules.blocks["reward"][rules.palette][goals].max()
    marked = np.flatnonzero(checkpoints.each["row"] == NONE)
    targets = [np.zeros_like(factory.finish_cells) for _ in marked] + [factory.finish_cells]
    for target, (*_, first, count) in zip(targets, checkpoints.each[marked], strict=False):
        target[tuple(checkpoints.cells[first : first + count].T[::-1])] = True
    if all((target == target[:, :1]).all() for target in targets):  # One column stands for all.
        targets = [target[:, :1] for target in targets]

    shape = (len(checkpoints.latest), *targets[0].shape)
    values, steps = np.full(shape, rules.command_reward + finish_reward), np.zeros(shape, np.int32)
    marks_left = ahead(checkpoints)[:, marked].sum(axis=1)
    line_zones = len(checkpoints.each) - len(marked) + 1
    for left, target in enumerate(reversed(targets)):
        stages = np.flatnonzero(marks_left == left)[:, None]
        for distance, (cells, nearer) in enumerate(_rings_round(target), start=1):
            # Only its target's mark counts. A later one on the way would lose it this one.
            zones = checkpoints.zones[nearer]
            passing = checkpoints.passing[stages, zones if distance == 1 else zones % line_zones]
            here, then = (stages, *cells), (passing["stage"], *nearer)
            rest = finish_reward if (left, distance) == (0, 1) else gamma * values[then]
            values[here] = rules.command_reward + passing["reward"] + rest
            steps[here] = steps[then] + 1
    whole = (shape[0], factory.length, factory.width)
    return ClearRun(np.broadcast_to(values, whole), np.broadcast_to(steps, whole))


def _rings_round(target: Bools) -> list[tuple[tuple[Ints, ...], tuple[Ints, ...]]]:
    """Return the rows and columns of the cells at each distance, and of a nearer neighbour."""
    reached, rings = np.pad(target, 1, constant_values=True), []
    ring, offsets = np.flatnonzero(np.pad(target, 1)), np.array([-1, 1]) * reached.shape[1]
    while len(ring):
        around = (ring + np.append(offsets, [-1, 1])[:, None]).ravel()
        new = np.flatnonzero(~reached.flat[around])
        cells, first = np.unique(around[new], return_index=True)
        nearer, ring = ring[new[first] % len(ring)], cells
        reached.flat[ring] = True
        here, then = (np.divmod(one - offsets[1] - 1, offsets[1]) for one in (ring, nearer))
        rings.append((here, then))
    return rings


@lru_cache(maxsize=2)
def heading_of(factory: Factory) -> tuple[int, int]:
    """Return the compass direction, as east and south, that is nearest to that of the finish."""
    z, x = np.nonzero(factory.finish_cells)
    offsets = np.stack([x - factory.rules.start_x, z - factory.rules.start_z], axis=1)
    east, south = offsets[abs(offsets).sum(axis=1).argmin()].tolist()
    return (int(np.sign(east)), 0) if abs(east) > abs(south) else (0, -1 if south < 0 else 1)
