"""The process that trains on a course, as `parqour train` does, and reports as it goes."""

import pickle
import warnings
from _thread import interrupt_main
from contextlib import suppress
from time import monotonic
from typing import Any

import numpy as np

import parqour
from parqour.agents.learner import Learner
from parqour.agents.registry import family_of
from parqour.errors import DivergedError, InputError, describe
from parqour.playground.line import Line
from parqour.playground.loading import world_of
from parqour.playground.messages import Message
from parqour.reporting import words
from parqour.reporting.progress import training_monitor
from parqour.training.monitors import StopTraining
from parqour.training.signals import Interrupted
from parqour.worlds.course.schema import as_course

POLICY_SECONDS = 1.0  # Between the policies that the crowd is given.
POINTS = 120  # In a curve.


class Trainer:
    def __init__(self) -> None:
        self._ending = False
        self.line = Line(self._hung_up)
        self._progress = training_monitor(self._report)
        self._shown: dict[str, Any] = {}
        self._policy_due = 0.0
        self._orders: list[Message] = []  # Those that came before training began.

    def _hung_up(self) -> None:
        self._ending = True
        interrupt_main()  # Training saves itself, as it does after Ctrl-C.

    def train(self, text: str, name: str, agent: str, seed: int) -> None:
        self.course = as_course(world_of(text, name), "train on here")
        run = parqour.train(self.course, agent=agent, seed=seed, monitors=[self._monitor])
        self.line.send("finished", run.path.resolve())
        self._tell(
            "finished",
            words.verdict(run.grade, run.world),
            rows=words.grade_rows(run.grade, run.world),
            notes=[words.effort(run), *words.run_notes(run)],
        )

    def _monitor(self, doing: str, learner: Learner) -> None:
        family = family_of(learner.settings.agent)
        self._shown["curves"] = _curves(learner, family.loss_title)
        self._progress(doing, learner)
        if doing != "training" or monotonic() > self._policy_due:
            self._send_policy(learner.settings, learner.weights())
        if doing == "training":
            self._wait_or_stop()

    def _report(self, share: float | None, text: str) -> None:
        self._shown["share"] = share
        self._tell("grading" if share is None else "training", text)

    def _wait_or_stop(self) -> None:
        paused = False
        while not self._ending:
            orders, self._orders = self._orders + self.line.receive(0.1 * paused), []
            for order in orders:
                if order["to"] == "stop":
                    raise StopTraining
                if paused := order["to"] == "pause":
                    self._tell("paused", "Paused. The crowd keeps the policy that it has.")
            if not paused:
                return

    def _send_policy(self, settings: object, weights: object) -> None:
        newest = self.course.model_dump(mode="json"), settings, weights
        self.line.send("newest", pickle.dumps(newest))
        self._policy_due = monotonic() + POLICY_SECONDS

    def _tell(self, status: str, text: str, **more: Any) -> None:
        self.line.publish("training", status=status, text=text, **self._shown, **more)

    def run(self) -> None:
        warnings.showwarning = lambda message, *_, **__: self.line.publish(
            "notice", text=str(message)
        )
        try:
            task, *self._orders = self.line.receive(None)
            self.train(**task)
        except Interrupted as stop:
            self.line.send("interrupted", stop.path)
        except (InputError, DivergedError, OSError) as error:
            self._tell("failed", describe(error))


def _curves(learner: Learner, loss_title: str) -> list[dict[str, Any]]:
    table = learner.history.table()
    edges = np.unique(np.linspace(0, len(table["step"]), POINTS + 1).astype(int))
    titles = {
        "return": "Return while exploring",
        "finish_rate": "Share of episodes finished",
        "loss": loss_title,
    }

    def means(column: np.ndarray) -> np.ndarray:
        return np.add.reduceat(column, edges[:-1]) / np.diff(edges)

    steps = table["step"][edges[1:] - 1]
    return [{"title": title, "x": steps, "y": means(table[key])} for key, title in titles.items()]


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        Trainer().run()
