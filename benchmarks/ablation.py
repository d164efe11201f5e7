"""What each part of the DQN's recipe for courses is worth: short runs with one part taken out.

python benchmarks/ablation.py                        # every part, on the bench's five courses
python benchmarks/ablation.py frozen-maze --steps 2000000 --parts visits muon

It scores the last policy on validation layouts, so that no choice is made on those of the grade.
"""

import argparse
from contextlib import ExitStack
from functools import partial
from unittest.mock import patch

import numpy as np
from joblib import Parallel, delayed

import parqour
from parqour.agents.dqn import Dqn
from parqour.agents.registry import choose_settings
from parqour.envs.layouts import VALIDATION
from parqour.solver.solution import Solution
from parqour.training.bench import SUITES
from parqour.worlds.course.aids import TrainingAids
from parqour.worlds.course.episodes import batches_of, joined, observing, results_of
from parqour.worlds.registry import kind_of

LAYOUTS = VALIDATION[:300]
# The settings that take each part out. A name with a dot is a constant of the package.
WITHOUT = {
    "nothing": {},
    "visits": {"visits": False},
    "loop-breaker": {"agents.dqn.loop_breaker.LARGEST": 0},
    "aids": {"shaping": False},
    "revisit-cost": {"worlds.course.aids.TrainingAids": partial(TrainingAids, revisit_cost=0)},
    "cost-discount": {"worlds.course.aids.TrainingAids": partial(TrainingAids, horizon=1e9)},
    "progress-discount": {
        "worlds.course.aids.TrainingAids": partial(TrainingAids, progress_discount=1)
    },
    "exploring-starts": {"exploring_starts": 0},
    "relative-loss": {"loss": "huber"},
    "muon": {"optimiser": "adam"},
    "lambda": {"n_step": 1},
    "short-replay": {"replay": 65_536},
    "deep-convolutions": {"agents.dqn.course_encoder.LAYERS": 2},
    "stored-values": {"double": True},
}


def optima_of(course):
    kind = kind_of(parqour.load(course))
    return np.array([Solution(kind.mdp(layout)).optimum for layout in LAYOUTS])


def measure(course, part, optima, **named):
    kind = kind_of(parqour.load(course))
    with ExitStack() as stack:
        for name, value in WITHOUT[part].items():
            if "." in name:
                stack.enter_context(patch(f"parqour.{name}", value))
            else:
                named[name] = value
        settings = choose_settings(kind, {"agent": "dqn"} | named)
        with Dqn().learner(kind, settings) as learner:
            list(learner.run())
        policy = Dqn().policy(kind, settings, learner.weights())
        batches = batches_of(policy.kind.world, LAYOUTS)
        results = joined([results_of(batch, [observing(policy)]) for batch in batches])
    return f"{results.finished.mean():.1%}; {(optima - results.returns.ravel()).mean():.3g}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("courses", nargs="*", default=[*SUITES[1]])
    parser.add_argument("--parts", nargs="+", default=WITHOUT, choices=WITHOUT)
    parser.add_argument("--steps", type=int, default=620_000)
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    optima = {course: optima_of(course) for course in asked.courses}
    results = Parallel(n_jobs=-1, return_as="generator")(
        delayed(measure)(course, part, optima[course], steps=asked.steps, seed=asked.seed)
        for part in asked.parts
        for course in asked.courses
    )
    print("Finished; mean regret, without", *asked.courses, sep=" | ")
    for part in asked.parts:
        print(part, *(next(results) for _ in asked.courses), sep=" | ", flush=True)
