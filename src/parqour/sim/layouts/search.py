"""Whether a layout can be finished."""

import numpy as np

from parqour.compiled import kernel
from parqour.sim.keys import from_key, to_key
from parqour.sim.state import Layout, Rules
from parqour.sim.step import reset, step
from parqour.sim.voxels import index_pieces
from parqour.worlds.schema import GOAL, RUNNING

FINISHED = -1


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
    furthest: np.ndarray,
) -> None:
    """Search each layout depth first. Write FINISHED, or the furthest row reached, to `furthest`.

    `order` lists the actions with the most forward last, so that it is followed up first. `seen`
    is zeroed int32 [keys]; `stack` is int32 [keys]; `spare` and `runners` are working room.
    """
    runner = runners[0]
    for index in range(len(ground)):
        layout = Layout(ground[index], pieces[index], spare.first_visit, spare.visits)
        index_pieces(rules, layout)
        reset(rules, layout, runners)
        stack[0] = to_key(rules, layout, 0, runner)
        seen[stack[0]] = index + 1
        depth, furthest[index] = 1, runner.z
        while depth and furthest[index] != FINISHED:
            depth -= 1
            phase = from_key(rules, layout, stack[depth], runner)
            x, y, z, checkpoints = runner.x, runner.y, runner.z, runner.checkpoints
            for rank in range(len(order)):
                runner.x, runner.y, runner.z = x, y, z
                runner.checkpoints, runner.ending, runner.place = checkpoints, RUNNING, 0
                after = step(rules, layout, phase, runners, order[rank : rank + 1])
                if runner.ending == GOAL:
                    furthest[index] = FINISHED
                    break
                key = to_key(rules, layout, after, runner)
                if runner.ending == RUNNING and seen[key] != index + 1:
                    seen[key], stack[depth] = index + 1, key
                    depth += 1
                    furthest[index] = max(furthest[index], runner.z)
