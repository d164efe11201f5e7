"""Whether the gauntlet needs jumps and timing, by its exact tables."""

import gymnasium
import numpy as np

import parqour
from parqour.mdp.reachability import reachable

WORLD, LAYOUTS = parqour.load("gauntlet"), range(200)
WALKS = np.array(["jump" not in WORLD.commands_of(action) for action in WORLD.actions])


def can_be_walked(mdp):
    allowed = mdp.available & WALKS
    finishing = allowed & (mdp.expect(mdp.reaches_goal) > 0)
    return finishing[reachable(mdp, mdp.starts, allowed)].any()


def lost_by_starting_late(solved, layout):
    """Leave out what the wait itself costs."""
    env = gymnasium.make("parqour/Gauntlet-v0")
    env.reset(options={"layout": layout})
    env.step(WORLD.actions.index("wait"))
    return solved.optimum - sum(env.step(WORLD.actions.index(name))[1] for name in solved.route)


if __name__ == "__main__":
    figures = []
    for layout in LAYOUTS:
        solved = parqour.solve(WORLD, layout=layout)
        figures.append((can_be_walked(solved.mdp), lost_by_starting_late(solved, layout)))
    walked, lost = np.transpose(figures)
    print(f"Of {len(LAYOUTS)} layouts, {walked.sum():.0f} can be finished without a jump.")
    print(f"One step late, the best route loses on {(lost > 0).sum()}.")
    print(f"The median loss is {np.median(lost):g}.")
