"""The rule for checkpoints, worked out ahead as a table.

They form three chains that lead away from the start: the lines south of it, the lines north of it,
and the marked cells. A stage is how far along each chain a runner is, and which it advanced on
last. With lines to the south alone, a stage and a zone are both just a count of lines.
"""

from collections.abc import Sequence

import numpy as np

from parqour._util.arrays import Ints
from parqour.errors import InputError
from parqour.worlds.course.rules.state import CHECKPOINT, NONE, PASSING, Checkpoints
from parqour.worlds.course.schema import Course

MAX_PASSINGS = 4_000_000  # Stages x zones.
SOUTH, NORTH, MARKED = range(3)


def compile_checkpoints(
    course: Course, last_rows: Sequence[int], start_row: int, marks: Ints
) -> Checkpoints:
    """`marks` is [z, x]: 0, or a cell's place among the sorted `checkpoint_cells`, from 1."""
    lines = {
        row: section.checkpoint
        for section, row in zip(course.section, last_rows, strict=True)
        if section.checkpoint is not None
    }
    divide = -1 if course.has_old_rule("checkpoints_run_south") else start_row
    south = [row for row in lines if row > divide]
    north = [row for row in reversed(lines) if row < divide]
    marked = sorted(course.checkpoint_cells)
    rewards = [[lines[row] for row in rows] for rows in (south, north)]
    rewards.append([course.checkpoint_cells[mark] for mark in marked])
    passing, latest = _table(rewards)

    (length, width), line_zones = marks.shape, len(south) + len(north) + 1
    rows = np.arange(length)
    zone_of_row = np.searchsorted(south, rows, side="right")
    beyond = np.searchsorted(np.negative(north), -rows, side="right")
    zone_of_row[beyond > 0] = len(south) + beyond[beyond > 0]

    cells = [np.stack([np.arange(width), np.full(width, row)], axis=1) for row in south + north]
    cells = [_middle_first(line, np.array([width // 2, line[0, 1]])) for line in cells]
    for number, mark in enumerate(marked, start=1):
        if not len(found := np.argwhere(marks == number)[:, ::-1]):
            raise InputError(f"checkpoint_cells.{mark}: no map has a {mark}. Draw it on the route.")
        cells.append(_middle_first(found, found.mean(axis=0)))

    each = np.zeros(len(cells), CHECKPOINT)
    each["reward"], each["row"] = np.concatenate(rewards), south + north + [NONE] * len(marked)
    each["zone"] = [*range(1, line_zones), *line_zones * np.arange(1, len(marked) + 1)]
    heads = np.isin(np.arange(len(each)), [0, len(south), len(south) + len(north)])
    each["previous"] = np.where(heads, NONE, np.arange(len(each)) - 1)
    each["cells"] = [len(own) for own in cells]
    each["first"] = np.cumsum(each["cells"]) - each["cells"]
    return Checkpoints(
        each,
        np.concatenate([np.zeros((0, 2)), *cells]).astype(np.int32, order="C"),
        (zone_of_row[:, None] + line_zones * marks).astype(np.int32),
        passing,
        latest,
    )


def ahead(checkpoints: Checkpoints) -> np.ndarray:
    """Return bool [stages, checkpoints]: those that can still be passed."""
    after = checkpoints.passing["stage"][:, checkpoints.each["zone"]]
    return after != np.arange(len(after))[:, None]


def _middle_first(cells: Ints, middle: np.ndarray) -> Ints:
    return cells[abs(cells - middle).sum(axis=1).argsort(kind="stable")]


def _table(rewards: list[list[float]]) -> tuple[np.ndarray, Ints]:
    """Return `passing` and `latest`, given the rewards along each chain."""
    south, north, marked = counts = [len(chain) for chain in rewards]
    zones = (south + north + 1) * (marked + 1)
    if (south + 1) * (north + 1) * (marked + 1) * np.count_nonzero(counts) * zones > MAX_PASSINGS:
        raise InputError("its checkpoints can be passed in too many ways. Use fewer.")
    grid = np.indices((marked + 1, north + 1, south + 1, 3))
    done, last = grid[2::-1], grid[3]
    real = (np.take_along_axis(done, last[None], 0)[0] > 0) | ~grid.any(axis=0)
    number = real.cumsum().reshape(real.shape) - 1
    done, last = (
        done[:, real][..., None],
        last[real][:, None],
    )  # [chains, stages, 1] and [stages, 1]

    mark, line = np.divmod(np.arange(zones), south + north + 1)
    reached = np.stack([np.where(line <= south, line, 0), np.maximum(line - south, 0), mark])
    after = np.maximum(done, reached[:, None])
    advanced = after > done
    passing = np.zeros(after.shape[1:], PASSING)
    last_after = np.select(list(advanced[::-1]), [MARKED, NORTH, SOUTH], last)
    passing["stage"] = number[after[MARKED], after[NORTH], after[SOUTH], last_after]
    for chain in (SOUTH, NORTH):  # No line can be missed, but a marked cell can.
        total = np.cumsum([0.0, *rewards[chain]])
        passing["reward"] += total[after[chain]] - total[done[chain]]
    passing["reward"] += np.array([0.0, *rewards[MARKED]])[after[MARKED]] * advanced[MARKED]

    along = np.take_along_axis(done, last[None], 0)[0, :, 0]
    latest = np.array([0, south, south + north])[last[:, 0]] + along - 1
    return passing, latest.astype(np.int32)
