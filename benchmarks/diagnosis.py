"""How often the diagnosis accuses a correct loop, and how often it names a real bug.

The thresholds were chosen on `python benchmarks/diagnosis.py tuning`. With no argument, or with a
seed above 0, it measures on other worlds.
"""

import sys
from collections import Counter

import numpy as np
import textbook_loops as loops
from gymnasium.envs.toy_text.frozen_lake import generate_random_map

import parqour
from parqour.agents.registry import choose_settings
from parqour.agents.tabular import Tabular
from parqour.grading.adapters.tables import Table
from parqour.grading.diagnosis import diagnose
from parqour.worlds.registry import kind_of

OURS = "Parqour's six learners"
# Each bug, and the kind that names it.
BUGS = {
    "gamma too low": "wrong-gamma",
    "bootstraps from the next start": "bootstraps-through-ending",
    "bootstraps from a hopeful terminal row": "bootstraps-through-ending",
    "actions in another order": "action-order",
    "rows and columns swapped": "transposed",
    "no - Q": "diverged",
}


def tuning_worlds():
    names = ["pitfall-grid", "cliff", "dyna-maze", "four-by-three", "frozen-lake"]
    return [
        *map(parqour.load, [*names, "gym:FrozenLake-v1"]),
        parqour.load("gym:FrozenLake-v1", {"gamma": 0.99}),
        parqour.load("gym:FrozenLake-v1", {"gamma": 0.9}),
        parqour.load("gym:FrozenLake-v1", {"gamma": 0.95, "options.is_slippery": False}),
        parqour.load("pitfall-grid", {"slip": 0.3}),
        *(random_grid(seed) for seed in range(6)),
    ]


def held_out_worlds():
    lakes = [generate_random_map(5, 0.85, seed) for seed in range(3)]
    return [
        *map(parqour.load, ["windy", "teleport-grid", "gym:CliffWalking-v1", "gym:Taxi-v4"]),
        parqour.load("gym:FrozenLake8x8-v1"),
        parqour.load("gym:FrozenLake8x8-v1", {"gamma": 0.99}),
        parqour.load("gym:Taxi-v4", {"gamma": 0.95}),
        parqour.load("cliff", {"slip": 0.1}),
        parqour.load("dyna-maze", {"slip": 0.2}),
        *(
            parqour.load("gym:FrozenLake-v1", {"options.desc": lake, "gamma": gamma})
            for lake, gamma in zip(lakes, (1, 0.99, 0.95), strict=True)
        ),
        *(random_grid(seed) for seed in range(100, 112)),
    ]


def random_grid(seed):
    """Odd seeds slip. Half of the grids pay only at the end."""
    random = np.random.default_rng(seed)
    rows = generate_random_map(int(random.integers(4, 8)), 0.85, seed)
    cells = [row.replace("F", ".").replace("H", random.choice(["X", "#"])) for row in rows]
    keys = {"map": cells, "slip": 0.2 * (seed % 2), "floor_reward": -(seed // 2 % 2)}
    return parqour.load(keys | {"gamma": float(random.choice([0.9, 0.95, 0.99])), "max_steps": 200})


def draw_loop(mdp, random, method):
    """Settings as students choose them, good and bad."""
    alpha = random.choice([0.01, 0.05, 0.1, 0.1, 0.2, 0.5, 0.8, 1.0])
    epsilon = random.choice([0.0, 0.05, 0.1, 0.1, 0.2, 0.3, 0.5, 1.0, 1.0])
    initial, spread = [(0, 0), (0, 0), (0, 0), (0, 0.01), (1, 0), (_hope(mdp), 0)][
        random.integers(6)
    ]
    return loops.Loop(
        method=method,
        gamma=float(mdp.gamma),
        episodes=int(10 ** random.uniform(1.3, 4.4)),
        alpha=alpha,
        alpha_power=random.choice([0, 0, 0, 0, 0.6, 1]),
        alpha_end=random.choice([alpha, alpha, 0.01]),
        epsilon=epsilon,
        epsilon_end=random.choice([epsilon, epsilon, 0.01]),
        initial=float(initial),
        spread=float(spread),
        random_ties=bool(random.integers(2)),
        stops_at_limit=bool(random.random() < 0.3),
        seed=int(random.integers(2**31)),
    )


def _hope(mdp):
    return 2.0 * max(1, mdp.outcomes.reward.max())


def correct_tables(world, count, random):
    """Yield each method's name and a table, in turn."""
    kind = kind_of(world)
    for number in range(count):
        method = number % (len(loops.METHODS) + 1)
        loop = draw_loop(kind.mdp(), random, method)
        if method < len(loops.METHODS):
            yield loops.METHODS[method], loops.learn(kind.mdp(), loop)
            continue
        named = {"agent": str(random.choice(Tabular.agents)), "seed": loop.seed}
        named |= {"gamma": loop.gamma, "steps": 20 * loop.episodes}
        with Tabular().learner(kind, choose_settings(kind, named)) as learner:
            list(learner.run())
            yield OURS, learner.weights()["q"]


def faulty_tables(world, count, random):
    """Yield each bug's name and its table, from Q-learning with settings that would have worked."""
    kind = kind_of(world)
    mdp, axes = kind.mdp(), kind.encoding.q_axes()
    for number in range(count):
        bug = [*BUGS][number % len(BUGS)]
        alpha, epsilon = random.choice([0.05, 0.1, 0.3]), random.choice([0.2, 0.5, 1.0])
        loop = draw_loop(mdp, random, loops.Q)._replace(
            episodes=int(10 ** random.uniform(3.3, 4.4)), alpha=alpha, alpha_power=0.0
        )
        loop = loop._replace(
            epsilon=epsilon, epsilon_end=epsilon, alpha_end=min(alpha, loop.alpha_end)
        )
        loop = loop._replace(initial=0.0, spread=0.0, random_ties=True, stops_at_limit=False)
        changes = {
            "gamma too low": {"gamma": mdp.gamma - random.choice([0.05, 0.1, 0.2, 0.4])},
            "bootstraps from the next start": {"bug": loops.READS_NEXT_START},
            "bootstraps from a hopeful terminal row": {
                "bug": loops.READS_TERMINAL_ROW,
                "initial": _hope(mdp),
            },
            "no - Q": {"bug": loops.NO_MINUS_Q},
        }
        # Where no gamma is named, another is no bug; where nothing ends, nothing bootstraps.
        if (bug == "gamma too low" and world.kind == "gym" and world.gamma == 1) or (
            bug.startswith("bootstraps") and mdp.goes_on.all()
        ):
            continue
        q = loops.learn(mdp, loop._replace(**changes.get(bug, {})))
        if bug == "actions in another order":
            q = np.roll(q, random.integers(1, mdp.actions), axis=1)
        elif bug == "rows and columns swapped":
            if not axes.is_map:
                continue
            q = q.reshape(*axes.shape, -1).transpose(1, 0, 2).reshape(q.shape)
        yield bug, np.nan_to_num(q, nan=np.inf, posinf=np.inf, neginf=-np.inf)


def accusations(world, q):
    """`unexplored` is advice, and says nothing against the loop."""
    return {one.kind for one in diagnose(kind_of(world), None, Table(q)).diagnosis} - {"unexplored"}


def measure(worlds, correct, faulty, seed):
    """Return how many tables there were, and how many were named, by (label, has chance)."""
    tables, named = Counter(), Counter()
    for number, world in enumerate(worlds):
        random, chance = (
            np.random.default_rng([seed, number]),
            not kind_of(world).mdp().deterministic,
        )
        for method, q in correct_tables(world, correct, random):
            tables[method, chance] += 1
            named[method, chance] += bool(accusations(world, q))
        for bug, q in faulty_tables(world, faulty, random):
            tables[bug, chance] += 1
            named[bug, chance] += BUGS[bug] in accusations(world, q)
    return tables, named


def main():
    (asked,) = sys.argv[1:] or ["1"]
    worlds, seed = (tuning_worlds(), 0) if asked == "tuning" else (held_out_worlds(), int(asked))
    tables, named = measure(worlds, 110, 36, seed)
    methods = [*loops.METHODS, OURS]
    print(f"{'':<44}{'no chance':>22}{'with chance':>22}")
    rows = {f"accused: {name}": [name] for name in methods} | {"accused: all": methods}
    for label, names in (rows | {f"named: {bug}": [bug] for bug in BUGS}).items():
        counts = [
            [sum(counter[name, chance] for name in names) for counter in (named, tables)]
            for chance in (False, True)
        ]
        cells = [f"{some} of {of} ({some / of:.1%})" for some, of in counts]
        print(f"{label:<46}{cells[0]:>20}{cells[1]:>22}")


if __name__ == "__main__":
    main()
