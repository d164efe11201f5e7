"""What each part of the DQN's recipe for courses is worth: short runs with one part taken out.

python benchmarks/ablation.py                        # every part, on the bench's five courses
python benchmarks/ablation.py frozen-maze --steps 500000 --parts visits muon
"""

import argparse
from functools import partial
from tempfile import TemporaryDirectory
from unittest.mock import patch

import parqour
from parqour.agents.dqn.loop_breaker import LARGEST
from parqour.envs.aids import TrainingAids
from parqour.suite import COURSES

# Each part's settings, and its arguments of TrainingAids, with the part taken out.
WITHOUT = {
    "nothing": ({}, {}),
    "visits": ({"visits": False}, {}),
    "loop-breaker": ({}, {}),
    "aids": ({"shaping": False}, {}),
    "revisit-cost": ({}, {"revisit_cost": 0}),
    "cost-discount": ({}, {"horizon": 1e9}),
    "progress-discount": ({}, {"progress_discount": 1}),
    "exploring-starts": ({"exploring_starts": 0}, {}),
    "muon": ({"optimiser": "adam"}, {}),
    "lambda": ({"n_step": 1}, {}),
    "gap-widening": ({"gap_widening": 0}, {}),
    "averaging": ({"averaging": 1}, {}),
    "duelling": ({"duelling": False}, {}),
    "persistence": ({"persistence": 0}, {}),
    "stored-values": ({"double": True}, {}),
}


def measure(course, part, steps, layouts):
    settings, aids = WITHOUT[part]
    bonus = 0 if part == "loop-breaker" else LARGEST
    with (
        TemporaryDirectory() as out,
        patch("parqour.envs.aids.TrainingAids", partial(TrainingAids, **aids)),
        patch("parqour.agents.dqn.loop_breaker.LARGEST", bonus),
        patch("parqour.evaluation.grading.DEFAULT_GRADING", range(layouts)),
    ):
        run = parqour.train(course, agent="dqn", steps=steps, out=out, pictures=False, **settings)
    return f"{course}: {run.grade.finish_rate:.1%}, regret {run.grade.regret:.3g}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("courses", nargs="*", default=COURSES)
    parser.add_argument("--parts", nargs="+", default=WITHOUT, choices=WITHOUT)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--layouts", type=int, default=1000)
    asked = parser.parse_args()
    for part in asked.parts:
        results = [measure(course, part, asked.steps, asked.layouts) for course in asked.courses]
        print(f"without {part:<18}", "; ".join(results), flush=True)
