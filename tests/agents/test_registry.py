"""A new learner needs only its own classes and one entry."""

from contextlib import nullcontext

import numpy as np
from helpers import grid

import parqour
from parqour.agents import registry
from parqour.agents.family import Family
from parqour.agents.history import History
from parqour.agents.policy import TrainedPolicy
from parqour.agents.settings import Settings, about


class CyclerSettings(Settings):
    actions_known: int = about(4, "How many actions it goes through.")


class Cycler:
    """Moves on to the next action at each step. Its policy is that action, with no values."""

    device, loss, epsilon, diverged = "cpu", np.nan, 0.0, False

    def __init__(self, settings):
        self.settings, self.history, self.steps = settings, History(), 0

    def run(self):
        while self.steps < self.settings.steps:
            self.steps += 1
            yield

    def weights(self):
        return {"action": np.array([self.steps % self.settings.actions_known])}

    def snapshot(self):
        return {"steps": self.steps}

    def restore(self, snapshot):
        self.steps = int(snapshot["steps"])


class OneAction(TrainedPolicy):
    def __init__(self, kind, action):
        super().__init__(kind)
        self.action = action

    def act(self, batch, mask):
        return self.action.repeat(len(batch))


class Cyclers(Family):
    title, agents, settings = "Cycler", ("cycler",), CyclerSettings

    def is_default_for(self, kind, named):
        return False

    def defaults(self, kind, given):
        return {"steps": 4, "gamma": 1, "epsilon": 0, "epsilon_end": 0, "epsilon_decay": 1}

    def learner(self, kind, settings, network=None):
        return nullcontext(Cycler(settings))

    def policy(self, kind, settings, weights, network=None):
        return OneAction(kind, weights["action"])

    def divergence_cause(self, settings):
        return "nothing"


def test_it_trains_resumes_reports_and_sweeps(monkeypatch):
    monkeypatch.setattr(registry, "FAMILIES", [*registry.FAMILIES, Cyclers()])
    world = grid("S.G")
    assert parqour.train(world, agent="cycler", out="run").grade.finish_rate == 0
    run = parqour.resume("run", steps=1)  # Action 1 is right.
    assert (run.grade.value, run.policy([0, 1]).tolist()) == (99, [1, 1])
    assert {"report.html", "replay.mp4", "q.png"} <= {path.name for path in run.path.iterdir()}
    sweep = parqour.sweep(world, {"steps": [4, 5]}, seeds=1, jobs=1, agent="cycler")
    assert [row["finish_rate"] for row in sweep.rows] == [0, 1]
