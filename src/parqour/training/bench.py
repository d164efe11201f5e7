"""A fixed suite of courses, on which any agent or way of training gets figures that compare."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any, NamedTuple

from parqour._util.displayed import Displayed
from parqour.agents.registry import agents, choose_settings, what_it_sees
from parqour.agents.settings import Values
from parqour.envs.layouts import DEFAULT_GRADING
from parqour.errors import InputError, unknown
from parqour.grading.adapters.agents import AgentLike, adapt_agent, loaded, name_of
from parqour.grading.grade import checked_layouts, grade_adapted
from parqour.runs.run import Run
from parqour.solver.metrics import Grade
from parqour.training import session
from parqour.worlds.catalog import load
from parqour.worlds.course.schema import as_course
from parqour.worlds.registry import kind_of
from parqour.worlds.schema import World

# Each suite's courses, with any changes to the built-in. A test holds them and their layouts fixed.
SUITES: dict[int, dict[str, dict[str, Any]]] = {
    1: {name: {} for name in ("river-run", "gauntlet", "belt-works", "frozen-maze", "sky-tower")},
    2: {name: {} for name in ("door-dash", "tip-toe", "coin-run", "crumble")}
    | {"gauntlet": {"stumble": 0.1}},
}


class Score(NamedTuple):
    grade: Grade
    seconds: float | None = None  # Of training.
    error: str | None = None
    agent: str | None = None  # The learner, if the agent is a run.
    sees: str | None = None


@dataclass(frozen=True)
class Scores(Displayed):
    agent: str
    by_course: dict[str, Score]
    layouts: Sequence[int]
    version: int = 1

    @property
    def suite(self) -> str:
        whole = [*self.by_course] == [*SUITES[self.version]] and self.layouts == DEFAULT_GRADING
        return f"suite {self.version}" if whole else f"part of suite {self.version}"

    @property
    def rows(self) -> list[dict[str, Any]]:
        return [
            {"course": name, "seconds": score.seconds, "error": score.error}
            | {"agent": score.agent or self.agent, "sees": score.sees}
            | score.grade.model_dump()
            for name, score in self.by_course.items()
        ]


def run_bench(
    agent: AgentLike,
    train: Callable[[World], AgentLike] | str | None,
    settings: Values,
    courses: Sequence[str] | None = None,
    layouts: Sequence[int] | None = None,
    progress: Callable[[int, int], None] | None = None,
    suite: int = 1,
) -> Scores:
    """Score an `agent`; or what `train` makes of each course; or the learner that `agent` names."""
    settings = {key: value for key, value in settings.items() if value is not None}
    is_learner = isinstance(agent, str) and agent in agents()
    if (agent is None) == (train is None) or (settings and not is_learner):
        raise InputError(
            "name one thing to score: an agent, a learner such as planner with any settings, or a "
            "function that trains one on a world, with --train FILE.py:NAME."
        )
    if suite not in SUITES:
        raise InputError(f"suite: should be {' or '.join(map(str, SUITES))}; it is {suite!r}.")
    for name in (courses := courses or [*SUITES[suite]]):
        if name not in SUITES[suite]:
            raise InputError(unknown("course of the suite", name, SUITES[suite]))
    layouts, subject = checked_layouts(layouts) or DEFAULT_GRADING, train or agent
    given: Any = subject if is_learner else loaded(subject)
    if train is not None and not callable(given):
        raise InputError("train: should be a function from a world to an agent, or FILE.py:NAME.")
    scores = dict[str, Score]()
    for name in courses:
        if progress:
            progress(len(scores), len(courses))
        world, began = load(name, SUITES[suite][name]), perf_counter()
        if is_learner:
            scores[name] = _learned(world, {**settings, "agent": agent}, layouts)
        elif train is None:
            scores[name] = _scored(world, given, layouts, None)
        else:
            trained = given(world)
            scores[name] = _scored(world, trained, layouts, perf_counter() - began)
    return Scores(name_of(subject), scores, layouts, suite)


def _learned(world: World, named: Values, layouts: Sequence[int]) -> Score:
    with TemporaryDirectory() as scratch:
        kind = kind_of(world)
        run = session.train(
            kind, choose_settings(kind, {**named, "layouts": layouts}), Path(scratch)
        )
        if not run.grade.runners:
            return Score(run.grade, run.seconds, None, *_learner_of(run))
        return _scored(world, run, layouts, run.seconds)


def _scored(world: World, agent: AgentLike, layouts: Sequence[int], seconds: float | None) -> Score:
    """An agent that does not fit one course may well fit the next."""
    try:
        adapted = adapt_agent(agent, world)
        grade = grade_adapted(adapted, layouts)
    except InputError as error:
        return Score(Grade(), seconds, str(error))
    if adapted.run is not None:
        return Score(grade, seconds, None, *_learner_of(adapted.run))
    sees = None if adapted.policy is None else as_course(adapted.kind.world, "bench").view_in_words
    return Score(grade, seconds, sees=sees)


def _learner_of(run: Run) -> tuple[str, str]:
    return run.settings.agent, what_it_sees(run.kind, run.settings)
