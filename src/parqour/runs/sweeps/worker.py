"""Doing one job of a sweep. It touches no file, so it can run on any machine."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

import gymnasium
import numpy as np

from parqour.agents.learner import Learner
from parqour.agents.settings import DqnSettings, TabularSettings, stored_settings
from parqour.agents.tabular.learner import CompiledLearner
from parqour.catalog import has_table, load, table_of
from parqour.exact.grade import Grade, exact_grade
from parqour.exact.solver import Solution
from parqour.exact.valuing import values_of
from parqour.runs.assessing import assess
from parqour.runs.keeper import make_judge
from parqour.runs.learners import kept_learner, tabular_learner
from parqour.runs.policies import Agent, same_states
from parqour.runs.sweeps.plan import Job
from parqour.tables.mdp import Mdp
from parqour.worlds.reading import World, build_world
from parqour.worlds.schema import Model

POINTS = 50  # In a curve of training episodes.


class Trial(Model):
    """One run of a sweep."""

    seed: int
    error: str | None = None
    graded_on: str = "unvaried"  # Or "varied": on the dynamics that it learned.
    grade: Grade = Grade()
    training_steps: int = 0
    training_episodes: int = 0
    training_return: float | None = None  # The mean over all episodes, in the rewards it was paid.
    greedy_curve: tuple[tuple[float, float], ...] = ()  # (step, value on the yardstick)
    episode_curve: tuple[tuple[float, float, float], ...] = ()  # (episode, return, steps)


def run_job(job: Job) -> tuple[str, list[dict[str, Any]]]:
    if job.env_spec is not None:
        gymnasium.registry[job.env_spec.id] = job.env_spec
    unvaried, case = build_world(job.world), job.case
    world, settings = load(unvaried, case.changes), stored_settings(case.settings)
    # Varied dynamics are graded as they were learned, and varied rewards by the unvaried ones.
    yardstick = world if case.dynamics == case.changes else load(unvaried, case.dynamics)
    layout, tabular = settings.layout, isinstance(settings, TabularSettings)
    fits = yardstick is world or not tabular or same_states(world, layout, yardstick, layout)
    yardstick = yardstick if fits else world
    attempt: Callable[[Any], Trial] = partial(_network_trial, world, yardstick)
    if tabular and case.compiled and has_table(yardstick):
        solution = Solution(table_of(yardstick, layout))
        attempt = partial(_table_trial, table_of(world, layout), solution)
    elif tabular:
        attempt = partial(_stepping_trial, world, yardstick)
    trials, graded_on = [], "varied" if case.dynamics or not fits else "unvaried"
    for seed in job.seeds:
        try:
            trial = attempt(settings.model_copy(update={"seed": seed}))
        except Exception as error:  # One run's failure must not lose the rest.
            trial = Trial(seed=seed, error=f"{type(error).__name__}: {error}")
        trials.append(trial.model_copy(update={"graded_on": graded_on}))
    return job.name, [trial.model_dump(mode="json") for trial in trials]


def _table_trial(mdp: Mdp, yardstick: Solution, settings: TabularSettings) -> Trial:
    learner, steps, policies = CompiledLearner(mdp, settings), list[int](), []
    for _ in learner.run():
        if not steps or learner.steps >= 1.3 * steps[-1]:
            steps.append(learner.steps)
            policies.append(yardstick.mdp.greedy(learner.memory.q))
    _check_sound(learner)
    final = yardstick.mdp.greedy(learner.memory.q)
    curve = zip(
        [*steps, learner.steps], values_of(yardstick.mdp, np.array([*policies, final])), strict=True
    )
    # Where its values are only bounds, there is no curve of them.
    known = [] if yardstick.mdp.slack else list(curve)
    return _trial(learner, settings.seed, exact_grade(yardstick, final), known)


def _stepping_trial(world: World, yardstick: World, settings: TabularSettings) -> Trial:
    curve: list[tuple[float, float]] = []
    with closing(tabular_learner(world, settings)) as learner:
        for _ in learner.run():
            if not curve or learner.steps >= 3 * curve[-1][0]:
                early = assess(Agent(world, settings, learner.weights()), yardstick)
                curve.append((learner.steps, early.score or early.value or 0.0))
    _check_sound(learner)
    grade = assess(Agent(world, settings, learner.weights()), yardstick)
    curve.append((learner.steps, grade.score or grade.value or 0.0))
    return _trial(learner, settings.seed, grade, curve)


def _network_trial(world: World, yardstick: World, settings: DqnSettings) -> Trial:
    curve: list[tuple[float, float]] = []
    with kept_learner(world, settings) as keeper:
        learner = keeper.learner

        def watch(last: bool) -> None:
            _check_sound(learner)
            keeper.watch(last)
            if len(keeper.evaluations) > len(curve):
                score = keeper.evaluations[-1][1]
                if world is not yardstick:
                    scene, policy = Agent(world, settings, learner.weights()).moved_to(yardstick)
                    score = make_judge(scene, settings, policy).score()[0]  # type: ignore[arg-type]
                curve.append((learner.steps, score))

        for _ in learner.run():
            watch(last=False)
        watch(last=True)
        agent = Agent(world, settings, keeper.policies()["final"][1])
        grade = assess(agent, None if world is yardstick else yardstick)
    return _trial(learner, settings.seed, grade, curve)


def _check_sound(learner: Learner) -> None:
    if learner.diverged:
        raise ArithmeticError(f"training diverged to NaN or infinity by step {learner.steps:,}")


def _trial(learner: Learner, seed: int, grade: Grade, greedy_curve: list) -> Trial:
    table = learner.history.table()
    counts = np.diff(table["episode"], prepend=0)
    firsts = np.arange(0, len(counts), max(1, -(-len(counts) // POINTS)))
    sums = (
        np.add.reduceat([counts, table["return"] * counts, table["steps"] * counts], firsts, axis=1)
        if len(counts)
        else np.zeros((3, 0))
    )
    return Trial(
        seed=seed,
        grade=grade.model_copy(update={"wrong": ()}),
        training_steps=learner.steps,
        training_episodes=learner.history.episodes,
        training_return=sums[1].sum() / counts.sum() if len(counts) else None,
        greedy_curve=tuple(greedy_curve),
        episode_curve=np.transpose([sums[0].cumsum(), *sums[1:] / sums[0]]).tolist(),
    )
