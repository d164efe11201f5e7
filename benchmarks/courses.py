"""Default training on many courses, graded on layouts 0 to 999.

python benchmarks/courses.py planner                 # every course, on three seeds
python benchmarks/courses.py dqn river-run wading --seeds 1
python benchmarks/courses.py dqn --seeds 0 --layouts 300 --jobs 2   # sooner, but not for timing
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from unittest.mock import patch

from joblib import Parallel, delayed
from measuring import SEEDS, spread

import parqour
from parqour.training.bench import SUITES

FILES = {path.stem: path for path in sorted(Path(__file__).parent.glob("courses/**/*.toml"))}


def measure(agent, name, seed, runners, layouts):
    grading_began = []

    def note(doing, _):
        if doing == "grading":
            grading_began.append(perf_counter())

    with (
        TemporaryDirectory() as out,
        patch("parqour.worlds.course.kind.DEFAULT_GRADING", range(layouts)),
    ):
        settings = {"agent": agent, "seed": seed, "runners": runners, "pictures": False}
        run = parqour.train(FILES.get(name, name), out=out, monitors=[note], **settings)
    grade, grading = run.grade, perf_counter() - grading_began[0]
    return grade.finish_rate, grade.optimal_rate or 0, grade.regret or 0, run.seconds, grading


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("agent")
    parser.add_argument("courses", nargs="*", default=[*SUITES[1], *FILES])
    parser.add_argument("--seeds", type=int, nargs="+", default=SEEDS)
    parser.add_argument("--runners", type=int)
    parser.add_argument("--layouts", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time")
    asked = parser.parse_args()
    with TemporaryDirectory() as scratch:  # Compiling is not timed.
        parqour.train("moving-parts", agent=asked.agent, steps=500, out=scratch, pictures=False)
    results = Parallel(asked.jobs, return_as="generator", batch_size=1)(
        delayed(measure)(asked.agent, name, seed, asked.runners, asked.layouts)
        for name in asked.courses
        for seed in asked.seeds
    )
    for name in asked.courses:
        runs = [next(results) for _ in asked.seeds]
        finished, optimal, regret, training, grading = zip(*runs, strict=True)
        print(
            f"{name:<12} finished {spread(finished, '.1%')}, optimal {spread(optimal, '.1%')}, "
            f"regret {spread(regret)}, training {spread(training)} s, grading {spread(grading)} s",
            flush=True,
        )
