"""How time and memory grow with the job, and how long commands take to start."""

import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import gymnasium
import numpy as np
from measuring import SEEDS, one_core, report, seconds

import parqour
from parqour.agents.dqn.replay import STEP, Replay
from parqour.worlds.catalog import from_keys

PEAK = """
import parqour, psutil, sys, threading, time
peak, me = 0, psutil.Process()
solving = threading.Thread(target=lambda: parqour.solve(sys.argv[1]).route)
solving.start()
while solving.is_alive():
    peak = max(peak, me.memory_info().rss)
    time.sleep(0.002)
print(peak)
"""


def maze(size, seed):
    """Each room opens to the north or the west, so all lead to the goal in the corner."""
    cells, rooms = np.full((size, size), "#"), np.indices(((size + 1) // 2,) * 2).reshape(2, -1)
    north = (np.random.default_rng(seed).random(rooms.shape[1]) < 0.5) & (rooms[0] > 0) | (
        rooms[1] == 0
    )
    cells[::2, ::2] = "."
    cells[(2 * rooms[0] - north).clip(0), 2 * rooms[1] - ~north] = "."
    cells[0, 0] = "G"
    return "\n".join(map("".join, cells))


def solving(cells, seed):
    world = from_keys({"map": maze(round(cells**0.5), seed)})
    return lambda: parqour.solve(world).optimum


def stepping(count, seed):
    def work():
        envs = gymnasium.make_vec("parqour/RiverRun-v0", count)
        envs.reset(seed=seed)
        for actions in np.random.default_rng(seed).integers(3, size=(300, count), dtype=np.int8):
            envs.step(actions)

    return work


def replaying(capacity, seed):
    seen, steps = np.zeros((64, 8, 18, 21), np.uint8), np.zeros(64, STEP)
    steps["usable"] = True

    def work():
        replay, random = Replay(capacity, seen, 3, False), np.random.default_rng(seed)
        for _ in range(capacity // 64):
            replay.add(seen, steps, seen, None)
            replay.transitions(replay.choose(128, random), 3, 0.99)

    return work


def peak_bytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def command(*words):
    return subprocess.run(
        [sys.executable, *map(str, words)], check=True, capture_output=True
    ).stdout


if __name__ == "__main__":
    for name, job, size in (
        ("cells", solving, 100_000),
        ("envs", stepping, 100),
        ("envs", stepping, 1000),
        ("replay", replaying, 50_000),
    ):
        job(size, 0)()
        with one_core():
            times = [seconds(job(10 * size, seed)) / seconds(job(size, seed)) for seed in SEEDS]
        report(f"From {size:,} {name} to ten times that: time", times, "times")
        report("  memory", [peak_bytes(job(10 * size, 0)) / peak_bytes(job(size, 0))], "times")

    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{seed}.txt") for seed in SEEDS]
        for seed, file in enumerate(files):
            file.write_text(maze(1000, seed))
        report(
            "parqour solve, on a 1,000 x 1,000 maze",
            [seconds(lambda f=f: command("-m", "parqour", "solve", f)) for f in files],
            "s",
        )
        report("  peak memory", [int(command("-c", PEAK, file)) / 1e6 for file in files], "MB")
        sweep = (
            "sweep pitfall-grid --preset classic --seeds 100 --vary alpha=0.1,0.4,0.9 "
            "gamma=0.9,0.98,0.999 epsilon=0.01,0.1,0.3 --out"
        )
        for words in ("--help", "solve pitfall-grid", "train pitfall-grid --out", sweep):
            outs = [[tempfile.mkdtemp(dir=folder)] * words.endswith("--out") for _ in SEEDS]
            times = [
                seconds(lambda w=words, o=out: command("-m", "parqour", *w.split(), *o))
                for out in outs
            ]
            report(f"parqour {words.removesuffix(' --out')[:48]}", times, "s")
