"""Whether a layout can be finished."""

import numpy as np

from parqour.compiled import kernel
from parqour.sim.keys import move_to, to_key
from parqour.sim.state import NONE, Layout, Rules
from parqour.sim.step import reset, step
from parqour.sim.voxels import index_pieces
from parqour.worlds.schema import GOAL, RUNNING

FINISHED = -1
NORTHMOST, SOUTHMOST = range(2)
REVISIT = 3  # A place that was reached at another phase counts as so many rows further off.
# A state that has been reached: how many actions it has `tried`, and the `next` in its row's stack.
NODE = np.dtype([(name, "i4") for name in ("x", "y", "z", "checkpoints", "phase", "tried", "next")])


@kernel
def search_each(
    rules: Rules,
    ground: np.ndarray,
    pieces: np.ndarray,
    spare: Layout,
    order: np.ndarray,
    finish_row: int,
    runners: np.ndarray,
    seen: np.ndarray,
    seen_place: np.ndarray,
    nodes: np.ndarray,
    tops: np.ndarray,
    furthest: np.ndarray,
) -> None:
    """Write the rows reached, or FINISHED, to `furthest` [layouts, 2].

    The search is greedy: it goes on from the latest state of those nearest to the finish's row.
    `order` lists the actions to use, with the most forward first. `seen` and `seen_place` are
    zeroed int32 [keys]. `nodes`, NODE [keys], `tops`, int [rows + REVISIT], `spare` and `runners`
    are working room.
    """
    runner = runners[0]
    for index in range(len(ground)):
        layout = Layout(ground[index], pieces[index], spare.first_visit, spare.visits, spare.cover)
        index_pieces(rules, layout)
        reset(rules, layout, runners)
        tops[:], rows = NONE, furthest[index]
        rows[NORTHMOST] = rows[SOUTHMOST] = runner.z
        phase, used, nearest = 0, 0, len(tops)
        while runner.termination != GOAL:
            key = to_key(rules, layout, phase, runner)
            if runner.termination == RUNNING and seen[key] != index + 1:
                seen[key], node, away = index + 1, nodes[used], abs(runner.z - finish_row)
                place = key // rules.period
                away, seen_place[place] = (
                    away + REVISIT * (seen_place[place] == index + 1),
                    index + 1,
                )
                node.x, node.y, node.z = runner.x, runner.y, runner.z
                node.checkpoints, node.phase, node.tried = runner.checkpoints, phase, 0
                node.next, tops[away], nearest, used = (
                    tops[away],
                    used,
                    min(nearest, away),
                    used + 1,
                )
                rows[NORTHMOST] = min(rows[NORTHMOST], runner.z)
                rows[SOUTHMOST] = max(rows[SOUTHMOST], runner.z)
            while nearest < len(tops) and tops[nearest] == NONE:
                nearest += 1
            if nearest == len(tops):
                break
            node = nodes[tops[nearest]]
            action, node.tried = order[node.tried :], node.tried + 1
            if node.tried == len(order):
                tops[nearest] = node.next
            move_to(runner, node.x, node.y, node.z, node.checkpoints)
            phase = step(rules, layout, np.int64(node.phase), runners, action, 1, runners[:0])
        if runner.termination == GOAL:
            rows[NORTHMOST] = rows[SOUTHMOST] = FINISHED
