"""Default training on many courses, graded on layouts 0 to 999.

python benchmarks/courses.py planner                 # every course, on three seeds
python benchmarks/courses.py dqn river-run wading --seeds 1
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from measuring import SEEDS, spread

import parqour

BUILT_IN = ("river-run", "gauntlet", "belt-works", "frozen-maze", "sky-tower")
FILES = {path.stem: path for path in sorted(Path(__file__).parent.glob("courses/*.toml"))}


def measure(agent, name, seed, runners):
    grading_began = []

    def note(doing, _):
        if doing == "grading":
            grading_began.append(perf_counter())

    with TemporaryDirectory() as out:
        settings = {"agent": agent, "seed": seed, "runners": runners, "pictures": False}
        run = parqour.train(FILES.get(name, name), out=out, monitors=[note], **settings)
    grade, grading = run.grade, perf_counter() - grading_began[0]
    return grade.finish_rate, grade.optimal_rate or 0, grade.regret or 0, run.seconds, grading


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("agent")
    parser.add_argument("courses", nargs="*", default=[*BUILT_IN, *FILES])
    parser.add_argument("--seeds", type=int, nargs="+", default=SEEDS)
    parser.add_argument("--runners", type=int)
    asked = parser.parse_args()
    with TemporaryDirectory() as scratch:  # Compiling is not timed.
        parqour.train("moving-parts", agent=asked.agent, steps=500, out=scratch, pictures=False)
    for name in asked.courses:
        runs = [measure(asked.agent, name, seed, asked.runners) for seed in asked.seeds]
        finished, optimal, regret, training, grading = zip(*runs, strict=True)
        print(
            f"{name:<12} finished {spread(finished, '.1%')}, optimal {spread(optimal, '.1%')}, "
            f"regret {spread(regret)}, training {spread(training)} s, grading {spread(grading)} s",
            flush=True,
        )
