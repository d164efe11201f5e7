"""What happened in training, binned so that a billion steps stay small."""

import numpy as np

from parqour._util.compiled import inlined, kernel

ROWS = 2048
# Columns of a row: sums over its episodes, but for STEP, which is when the last of them ended.
EPISODES, RETURN, LENGTH, FINISHED, COLLISIONS, EPSILON, LOSS, LOSSES, STEP = range(9)
# Places in `tally`. The FIRST_ ones are about the first episode to reach a goal, and 0 until then.
COUNT, ROW, WIDTH, FIRST_EPISODE, FIRST_STEP = range(5)


class History:
    """A row for each episode, until the rows run out; then for each two, each four, and so on."""

    def __init__(self) -> None:
        self.rows = np.zeros((ROWS, STEP + 1))
        self.tally = np.zeros(FIRST_STEP + 1, np.int64)
        self.tally[WIDTH] = 1

    @property
    def episodes(self) -> int:
        return int(self.tally[COUNT])

    @property
    def first_finish(self) -> tuple[int, int] | None:
        """The episode, counted from 1, and the step at which a goal was first reached."""
        episode, step = self.tally[[FIRST_EPISODE, FIRST_STEP]].tolist()
        return (episode, step) if episode else None

    def recent(self, column: int, episodes: int = 100) -> float:
        """Return a column's mean over about the last `episodes` episodes, or NaN if none."""
        row = self.tally[ROW]
        rows = self.rows[max(0, row - max(1, episodes // self.tally[WIDTH])) : row + 1]
        return rows[:, column].sum() / (rows[:, EPISODES].sum() or np.nan)

    def table(self) -> dict[str, np.ndarray]:
        """Return each row's last episode and step, and its means for each episode."""
        rows = self.rows[self.rows[:, EPISODES] > 0].T
        means = rows / rows[EPISODES]
        return {
            "episode": np.cumsum(rows[EPISODES]),
            "step": rows[STEP],
            "return": means[RETURN],
            "steps": means[LENGTH],
            "finish_rate": means[FINISHED],
            "collisions": means[COLLISIONS],
            "epsilon": means[EPSILON],
            "loss": rows[LOSS] / np.where(rows[LOSSES], rows[LOSSES], np.nan),
        }


@inlined
def record(
    rows: np.ndarray,
    tally: np.ndarray,
    step: int,
    total_reward: float,
    length: int,
    finished: bool,
    collisions: int,
    epsilon: float,
    loss: float,
) -> None:
    """Add an episode that ended at `step`. `loss` is NaN if there is none."""
    if rows[tally[ROW], EPISODES] == tally[WIDTH]:
        tally[ROW] += 1
        if tally[ROW] == len(rows):
            _merge_pairs(rows, tally)
    row = rows[tally[ROW]]
    row[EPISODES] += 1
    row[RETURN] += total_reward
    row[LENGTH] += length
    row[FINISHED] += finished
    row[COLLISIONS] += collisions
    row[EPSILON] += epsilon
    row[STEP] = step
    if not np.isnan(loss):
        row[LOSS] += loss
        row[LOSSES] += 1
    tally[COUNT] += 1
    if not tally[FIRST_EPISODE] and finished:
        tally[FIRST_EPISODE], tally[FIRST_STEP] = tally[COUNT], step


@kernel
def _merge_pairs(rows: np.ndarray, tally: np.ndarray) -> None:
    half = len(rows) // 2
    for row in range(half):
        for column in range(STEP):
            rows[row, column] = rows[2 * row, column] + rows[2 * row + 1, column]
        rows[row, STEP] = rows[2 * row + 1, STEP]
    rows[half:] = 0
    tally[ROW] = half
    tally[WIDTH] *= 2
