"""Whether a layout can be finished."""

import numpy as np

from parqour._util.compiled import Record, inlined, kernel
from parqour.mdp.terminations import GOAL, RUNNING
from parqour.worlds.course.rules.chance import next_script
from parqour.worlds.course.rules.changing import index_changes, may_change, reveal
from parqour.worlds.course.rules.keys import move_to, to_key
from parqour.worlds.course.rules.primitives import BODY, obstacles
from parqour.worlds.course.rules.state import NONE, Layout, Rules
from parqour.worlds.course.rules.step import reset, step
from parqour.worlds.course.rules.voxels import index_pieces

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
    stride: int,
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

    Once every state in `stride` rows has been reached, those before them can lead nowhere new, and
    so the search gives up early. A stride of 0 turns that off.

    `spare` has a wild script, so a cell that can change counts as open if it ever can be.
    """
    runner = runners[0]
    for index in range(len(ground)):
        layout = _laid(spare, ground[index], pieces[index])
        index_pieces(rules, layout)
        index_changes(rules, layout)
        reset(rules, layout, runners)
        tops[:], rows = NONE, furthest[index]
        rows[NORTHMOST] = rows[SOUTHMOST] = runner.z
        phase, used, nearest, source, action = 0, 0, len(tops), 0, order
        while runner.termination != GOAL:
            key = to_key(rules, layout, phase, runner)
            if runner.termination == RUNNING and seen[key] != index + 1:
                seen[key], node, away = index + 1, nodes[used], abs(runner.z - finish_row)
                place = key // rules.period
                away += REVISIT * (seen_place[place] == index + 1)
                seen_place[place] = index + 1
                node.x, node.y, node.z = runner.x, runner.y, runner.z
                node.checkpoints, node.phase, node.tried = runner.checkpoints, phase, 0
                node.next, tops[away] = tops[away], used
                nearest, used = min(nearest, away), used + 1
                rows[NORTHMOST] = min(rows[NORTHMOST], runner.z)
                rows[SOUTHMOST] = max(rows[SOUTHMOST], runner.z)
            if not (
                rules.changing and next_script(layout)
            ):  # The last action has no more outcomes.
                while nearest < len(tops) and tops[nearest] == NONE:
                    nearest += 1
                    done = finish_row - nearest + REVISIT + 1  # No work is left from this row on.
                    if _has_no_checkpoint(rules, done + stride, rows[SOUTHMOST]) and _is_full(
                        rules, layout, seen, index + 1, done, stride, runner
                    ):
                        nearest = len(tops)
                if nearest == len(tops):
                    break
                source = tops[nearest]
                node = nodes[source]
                action, node.tried = order[node.tried :], node.tried + 1
                if node.tried == len(order):
                    tops[nearest] = node.next
            node = nodes[source]
            move_to(runner, node.x, node.y, node.z, node.checkpoints)
            if may_change(rules, layout, runner.x, runner.z):
                reveal(rules, layout, runner.x, runner.z)
            phase = step(rules, layout, int(node.phase), runners, action, 1, runners[:0])
        if runner.termination == GOAL:
            rows[NORTHMOST] = rows[SOUTHMOST] = FINISHED
            next_script(layout)
            layout.script[0].replayed = 0


@inlined
def _laid(spare: Layout, ground: np.ndarray, pieces: np.ndarray) -> Layout:
    tracked = spare.first_visit, spare.visits, spare.cover
    return Layout(ground, pieces, *tracked, spare.mutable, spare.dealt, spare.random, spare.script)


@inlined
def _has_no_checkpoint(rules: Rules, first: int, last: int) -> bool:
    """A fall in earlier rows could lead to one."""
    for number in range(len(rules.checkpoints.each)):
        if first <= rules.checkpoints.each[number].row <= last:
            return False
    return True


@kernel
def _is_full(
    rules: Rules, layout: Layout, seen: np.ndarray, mark: int, first: int, rows: int, spare: Record
) -> bool:
    """Whether the search has stood everywhere in some rows, at every phase."""
    if not (rows and 0 <= first <= len(layout.ground) - rows):
        return False
    for z in range(first, first + rows):
        for x in range(layout.ground.shape[1]):
            if layout.first_visit[z, x] != NONE:
                return False
            for y in range(1, rules.palette.shape[1] + 1):
                footing = obstacles(rules, layout, 0, x, y - 1, z, 1)
                stands = footing and not obstacles(rules, layout, 0, x, y, z, BODY)
                for phase in range(rules.period if stands else 0):
                    reached = False
                    for stage in range(len(rules.checkpoints.latest)):
                        move_to(spare, x, y, z, stage)
                        reached |= seen[to_key(rules, layout, phase, spare)] == mark
                    if not reached:
                        return False
    return True
