"""What it costs to ignore each new rule of suite 2, on layouts 0 to 199.

Each agent plans optimally for the course as it would be without the rule, and plays the real one.
"""

import numpy as np

import parqour
from parqour.solver.solution import Solution
from parqour.training.bench import SUITES
from parqour.worlds.course.episodes import results_of
from parqour.worlds.course.layouts.factory import Factory
from parqour.worlds.course.mdp import course_mdp
from parqour.worlds.course.rules.batch import Batch

LAYOUTS, EPISODES = range(200), 20
BELIEFS = {
    "door-dash": {f"section.{n}.real": doors for n, doors in ((1, 5), (2, 4), (3, 3))},
    "tip-toe": {f"section.{n}.real": 3 for n in (1, 2, 3)},
    "coin-run": {"blocks.coin.reward": 0},
    "crumble": {"blocks.crumbling.becomes": None},
    "gauntlet": {"stumble": 0},
}


def believing(factory, layout):
    """Follow the believed MDP. When a step goes otherwise, carry on from where the runner is."""
    listed = course_mdp(factory, layout)
    mdp, best = listed.mdp, Solution(listed.mdp).best_stationary
    first_with = dict(zip(listed.keys[::-1].tolist(), range(mdp.states)[::-1], strict=True))
    states = np.zeros(EPISODES, int)

    def choose(batch, seats):
        for seat, key in zip(seats, batch.keys[seats].tolist(), strict=True):
            if listed.keys[states[seat]] != key:
                states[seat] = first_with.get(key, 0)
        actions = best[states[seats]]
        outcomes = mdp.outcomes.first[states[seats] * mdp.actions + actions]
        states[seats] = mdp.outcomes.next_state[outcomes]
        return actions

    return choose


if __name__ == "__main__":
    for name, changes in SUITES[2].items():
        world = parqour.load(name, changes)
        real, believed = Factory(world), Factory(parqour.load(world, BELIEFS[name]))
        results = [
            results_of(Batch.of(real, [layout] * EPISODES), [believing(believed, layout)])
            for layout in LAYOUTS
        ]
        optimum = np.mean([parqour.solve(world, layout=layout).optimum for layout in LAYOUTS])
        score, finished = np.mean([(one.returns, one.finished) for one in results], axis=(0, 2, 3))
        print(f"{name:<10} optimum {optimum:.1f}, scores {score:.1f}, finishes {finished:.1%}")
