"""A run's worst layouts or starts, step by step, with its Q-values beside Q*."""

from heapq import nlargest
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from parqour._util.formatting import number
from parqour.agents.registry import what_it_sees
from parqour.errors import InputError
from parqour.grading.mistakes import compare
from parqour.mdp.terminations import GOAL, RUNNING
from parqour.playground.activities.activity import Activity
from parqour.playground.messages import command
from parqour.playground.scenes import board_of
from parqour.playground.studio import data_url
from parqour.reporting import words
from parqour.runs.run import Run
from parqour.solver.solution import Solution
from parqour.worlds.course.kind import CourseKind
from parqour.worlds.course.pictures.painter import still
from parqour.worlds.course.pictures.pixels import batch_class
from parqour.worlds.course.rules.batch import Batch
from parqour.worlds.course.rules.observe import PLANES

CASES, MOST_STEPS = 10, 500
SIZE = (640, 360)
INK, OWN_CELL = np.array((91, 63, 196)), (232, 51, 111)
NO_MDP = "This world has no MDP, so there is no Q* to compare its steps with."
Index = Annotated[int, Field(ge=0)]


class Reviewing(Activity):
    _run: Run | None = None

    def enter(self) -> None:
        if self._run is None or self._run.path != self.studio.run:
            self._run = self.run = self.studio.opened_run()
            self.agent = self.run.agent()
            self.kind, self.policy = self.agent.moved_to(None)
            self.cases = self._worst() if self.kind.has_mdp else []
            self._case: dict[str, Any] = {}
            self._at = 0
            if self.cases:
                self._study(0)
        self._tell()

    def _worst(self) -> list[dict[str, Any]]:
        grade, kind = self.run.record.grade, self.kind
        self.regrets = (grade.regrets if grade else None) or {}
        worst = [*grade.wrong[:CASES]] if grade else []
        worst = worst or nlargest(CASES, self.regrets, self.regrets.__getitem__)
        if kind.layouts.graded:
            own = kind.layouts.trained_on(self.run.settings.layout) or kind.layouts.graded
            names = {one: f"Layout {one}" for one in worst or own[:CASES]}
        else:
            labels = kind.labels()
            starts = worst or labels.mdp.starts[:CASES].tolist()
            names = {one: f"From {labels.name(one)}" for one in starts}
        return [
            {"number": one, "name": name, "regret": number(self.regrets.get(one))}
            for one, name in names.items()
        ]

    @command
    def choose(self, case: Index) -> None:
        if case >= len(self.cases):
            raise InputError("case: there are not so many.")
        self._study(case)
        self._tell()

    @command
    def go(self, step: Index) -> None:
        if self.cases:
            self._at = min(step, len(self._case["losses"]) - 1)
            self._tell()

    def _study(self, case: int) -> None:
        kind, chosen = self.kind, self.cases[case]["number"]
        self.layout = layout = chosen if kind.layouts.graded else None
        self.solution = solution = Solution(mdp := kind.labels(layout).mdp)
        start = chosen if layout is None else int(mdp.starts[0])
        self.route = route = kind.play.route(self.policy, mdp, start, layout)
        layouts, starts = (None, [start]) if layout is None else ([layout], [])
        compared = compare(kind, self.policy, layouts, starts, self.regrets)[0]
        steps = min(len(route.actions), max(MOST_STEPS, (compared.slip or 0) + 1))
        self.best_q = None if mdp.slack else solution.q
        losses: np.ndarray = np.zeros(steps)
        if solution.best is not None and self.best_q is not None:
            losses = solution.best.gaps[route.states[:steps], route.actions[:steps]]
        endings = {GOAL: "It finishes.", RUNNING: "It goes round and round, or runs out of time."}
        self._case = {
            "case": case,
            "story": compared.story,
            "ending": endings.get(route.termination, "It fails."),
            "slip": compared.slip,
            "losses": losses,
            "board": board_of(kind, layout),
            "route": compared.route,
            "best_route": compared.best_route,
        }
        self._at = compared.slip or 0

    def _tell(self) -> None:
        run, grade = self.run, self.run.record.grade
        self.publish(
            "review",
            title=run.world.heading,
            verdict=words.verdict(grade, run.world) if grade else "This run has no grade yet.",
            sees=what_it_sees(run.kind, run.settings),
            gammas=(run.settings.gamma, run.world.gamma),
            cases=self.cases,
            why_none=None if self.cases else NO_MDP,
            **self._case,
            **(self._step() if self.cases else {}),
        )

    def _step(self) -> dict[str, Any]:
        kind, state = self.kind, self.route.states[self._at]
        planes = []
        if isinstance(kind, CourseKind):
            batch = batch_class(kind.world).of(kind.factory, [self.layout or 0])
            for action in self.route.actions[: self._at]:
                batch.step(action)
            observation: Any = batch.observe()
            self.studio.show(still(batch, 0, "chase", SIZE))
            planes = _planes(batch, observation[0])
        else:
            observation = kind.encoding.observer()(np.array([state]))
        own, names = self.agent.q_values(observation)[0], kind.encoding.action_words(state)
        best = None if self.best_q is None else self.best_q[state]
        actions = [
            {
                "name": name,
                "q": _q_value(own[action]),
                "best_q": "-" if best is None else _q_value(best[action]),
                "chosen": action == self.route.actions[self._at],
                "is_best": best is not None and best[action] == np.nanmax(best),
            }
            for action, name in enumerate(names)
        ]
        return {
            "step": self._at,
            "actions": actions,
            "reward": number(self.route.rewards[self._at]),
            "state": state,
            "planes": planes,
        }


def _q_value(value: float) -> str:
    return number(value).replace("inf", "∞")


def _planes(batch: Batch, observation: np.ndarray) -> list[dict[str, str]]:
    """Return a picture of each standard plane, with north up and the runner's own cell marked."""
    course, runner = batch.factory.course, batch.seats[0]
    if course.observation == "pixels":
        return [{"name": "pixels", "picture": data_url(observation.transpose(1, 2, 0), "png")}]
    named = dict(zip(PLANES, observation, strict=False))
    named |= {"visits": observation[-1]} if course.view.visits else {}
    view = course.view
    own = (runner["z"], runner["x"]) if view.whole else (view.behind, view.side)
    pictures = []
    for name, plane in named.items():
        image = (245 + plane[..., None] / 255 * (INK - 245)).astype(np.uint8)
        image[own] = OWN_CELL
        pictures.append({"name": name.replace("_", " "), "picture": data_url(image, "png")})
    return pictures
