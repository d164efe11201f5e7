"""Whether a layout can be finished."""

import numpy as np

from parqour.compiled import kernel
from parqour.sim.keys import from_key, to_key
from parqour.sim.state import Layout, Rules
from parqour.sim.step import reset, step
from parqour.sim.voxels import index_pieces
from parqour.worlds.schema import GOAL, RUNNING

FINISHED = -1
NORTHMOST, SOUTHMOST = range(2)


@kernel
def search_each(
    rules: Rules,
    ground: np.ndarray,
    pieces: np.ndarray,
    spare: Layout,
    order: np.ndarray,
    runners: np.ndarray,
    seen: np.ndarray,
    stack: np.ndarray,
    tried: np.ndarray,
    furthest: np.ndarray,
) -> None:
    """Search depth first. Write the rows reached, or FINISHED, to `furthest` [layouts, 2].

    `order` lists the actions to use, with the most forward first. `seen` is zeroed int32 [keys];
    `stack` and `tried` are int32 [keys]; `spare` and `runners` are working room.
    """
    runner = runners[0]
    for index in range(len(ground)):
        layout = Layout(ground[index], pieces[index], spare.first_visit, spare.visits)
        index_pieces(rules, layout)
        reset(rules, layout, runners)
        stack[0], tried[0] = to_key(rules, layout, 0, runner), 0
        seen[stack[0]] = index + 1
        top, phase, arrived, rows = 0, 0, True, furthest[index]
        rows[NORTHMOST] = rows[SOUTHMOST] = runner.z
        while top >= 0:
            rank = tried[top]
            if rank == len(order):
                top -= 1
                continue
            tried[top] += 1
            if not arrived:
                phase = from_key(rules, layout, stack[top], runner)
            phase = step(rules, layout, phase, runners, order[rank : rank + 1], 1, runners[:0])
            if runner.termination == GOAL:
                rows[NORTHMOST] = rows[SOUTHMOST] = FINISHED
                break
            key = to_key(rules, layout, phase, runner)
            arrived = runner.termination == RUNNING and seen[key] != index + 1
            if arrived:
                top += 1
                seen[key], stack[top], tried[top] = index + 1, key, 0
                rows[NORTHMOST] = min(rows[NORTHMOST], runner.z)
                rows[SOUTHMOST] = max(rows[SOUTHMOST], runner.z)
