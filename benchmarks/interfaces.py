"""Every interface that users call, beside its peer, on one core and with random actions."""

import sys
from pathlib import Path

import gymnasium
import minigrid  # noqa: F401  (registers its envs)
import numpy as np
from measuring import command_seconds, one_core, report, seconds

import parqour

ENVS, SEEDS, WORLD = 1024, range(5), "parqour/World-v0"
COURSES = sorted(Path(__file__).with_name("courses").glob("*.toml"))


def single_rate(seed, name=WORLD, steps=10_000, **options):
    env = gymnasium.make(name, **options)
    env.reset(seed=seed)
    choices = 3 if "MiniGrid" in name else env.action_space.n  # Its other actions do nothing.
    actions = np.random.default_rng(seed).integers(choices, size=steps).tolist()
    env.step(actions[0])

    def play():
        for action in actions:
            if any(env.step(action)[2:4]):
                env.reset()

    return steps / seconds(play)


def batch_rate(seed, world, envs=ENVS, rounds=600, **options):
    """With observations, and a new layout for each episode."""
    batch = gymnasium.make_vec(WORLD, envs, world=world, **options)
    batch.reset(seed=seed)
    actions = np.random.default_rng(seed).integers(batch.single_action_space.n, size=(rounds, envs))
    batch.step(actions[0])
    return actions.size / seconds(lambda: [len(batch.step(row)) for row in actions])


def race_rate(seed, steps=3_000):
    """Steps of the whole race of 8."""
    env = parqour.race_env("river-run", runners=8)
    env.reset(seed=seed)
    actions = np.random.default_rng(seed).integers(3, size=(steps, 8)).tolist()

    def play():
        for row in actions:
            env.step(dict(zip(env.agents, row, strict=False)))
            if not env.agents:
                env.reset()

    return steps / seconds(play)


def solve_ms(seed, layouts=20):
    world, first = parqour.load("gauntlet"), seed * layouts
    taken = seconds(lambda: [parqour.solve(world, layout=first + n) for n in range(layouts)])
    return 1000 * taken / layouts


def beside(peer, label, rate, seeds=SEEDS):
    rate(0)
    theirs, ours = np.transpose([(single_rate(seed, peer), rate(seed)) for seed in seeds])
    report(label, ours, f"a second, or {np.median(ours / theirs):.3g} times {peer}", ",.0f")


def envs():
    grid, pixels = "MiniGrid-Empty-8x8-v0", parqour.load("river-run", {"observation": "pixels"})
    for name in ("river-run", "gauntlet"):
        beside(grid, f"make_vec: {name}", lambda seed, w=name: batch_rate(seed, w))
        beside(grid, f"One env: {name}", lambda seed, w=name: single_rate(seed, world=w))
    beside("FrozenLake-v1", "One FrozenLake", lambda s: single_rate(s, "parqour/FrozenLake-v0"))
    beside(grid, "Pixels, 64 envs", lambda seed: batch_rate(seed, pixels, 64, 60))
    beside(grid, "race_env, 8 runners", race_rate)
    report("solve, on a gauntlet layout", [*map(solve_ms, range(6))][1:], "ms")


def other_courses():
    for world in ("belt-works", "frozen-maze", "sky-tower", *COURSES):
        rate = lambda seed, w=world: batch_rate(seed, w, rounds=300)  # noqa: E731
        beside("MiniGrid-Empty-8x8-v0", f"make_vec: {Path(world).stem}", rate, range(1))


def commands():
    short_dqn = "train river-run --agent dqn --steps 2000"
    for line in ("train pitfall-grid", "train pitfall-grid --no-pictures"):
        report(line, [command_seconds(line.split()) for _ in range(4)][1:], "s")
    for line in ("train pitfall-grid", short_dqn):
        cold, _, warm = (command_seconds(line.split(), cold) for cold in (True, False, False))
        print(f"The first run of `{line}` compiles for {cold - warm:.1f} s")


if __name__ == "__main__":
    chosen = sys.argv[1:] or ("envs", "other_courses", "commands")
    with one_core():
        for part in (envs, other_courses):
            if part.__name__ in chosen:
                part()
    if "commands" in chosen:
        commands()
