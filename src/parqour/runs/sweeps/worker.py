"""Doing one job of a sweep. It touches no file, so it can run on any machine."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from parqour.agents.learner import Learner
from parqour.agents.settings import DqnSettings, TabularSettings, stored_settings
from parqour.agents.tabular.learner import TabularLearner
from parqour.catalog import load, table_of
from parqour.exact.grade import Grade, bounded_grade, mark, summarise
from parqour.exact.solver import Solution
from parqour.exact.valuing import values_of
from parqour.runs.assessing import assess
from parqour.runs.keeper import make_judge
from parqour.runs.learners import kept_learner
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
    graded_on: str = "unvaried"  # Or "varied", if the policy cannot play the unvaried world.
    grade: Grade = Grade()
    training_steps: int = 0
    training_episodes: int = 0
    training_return: float | None = None  # The mean over all episodes, in the rewards it was paid.
    greedy_curve: tuple[tuple[float, float], ...] = ()  # (step, value on the yardstick)
    episode_curve: tuple[tuple[float, float, float], ...] = ()  # (episode, return, steps)


def run_job(job: Job) -> tuple[str, list[dict[str, Any]]]:
    yardstick = build_world(job.world)
    world, settings = load(yardstick, job.case.changes), stored_settings(job.case.settings)
    attempt: Callable[[Any], Trial]
    if isinstance(settings, DqnSettings):
        attempt = partial(_network_trial, world, yardstick)
    else:
        mdp, measure = (table_of(one, settings.layout) for one in (world, yardstick))
        fits = same_states(world, mdp, yardstick, measure)
        attempt = partial(_table_trial, mdp, Solution(measure if fits else mdp), fits)
    trials = []
    for seed in job.seeds:
        try:
            trials.append(attempt(settings.model_copy(update={"seed": seed})))
        except Exception as error:  # One run's failure must not lose the rest.
            trials.append(Trial(seed=seed, error=f"{type(error).__name__}: {error}"))
    return job.name, [trial.model_dump(mode="json") for trial in trials]


def _table_trial(mdp: Mdp, yardstick: Solution, unvaried: bool, settings: TabularSettings) -> Trial:
    learner, steps, policies = TabularLearner(mdp, settings), list[int](), []
    for _ in learner.run():
        if not steps or learner.steps >= 1.3 * steps[-1]:
            steps.append(learner.steps)
            policies.append(yardstick.mdp.greedy(learner.memory.q))
    _check_sound(learner)
    final = yardstick.mdp.greedy(learner.memory.q)
    curve = zip(
        [*steps, learner.steps], values_of(yardstick.mdp, np.array([*policies, final])), strict=True
    )
    if yardstick.mdp.slack:  # Its values are only bounds, so there is no curve of them.
        return _trial(learner, settings.seed, bounded_grade(yardstick, final), [], unvaried)
    grade = summarise([mark(yardstick, final)])
    return _trial(learner, settings.seed, grade, list(curve), unvaried)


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
    return _trial(learner, settings.seed, grade, curve, True)


def _check_sound(learner: Learner) -> None:
    if learner.diverged:
        raise ArithmeticError(f"training diverged to NaN or infinity by step {learner.steps:,}")


def _trial(learner: Learner, seed: int, grade: Grade, greedy_curve: list, unvaried: bool) -> Trial:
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
        graded_on="unvaried" if unvaried else "varied",
        grade=grade.model_copy(update={"wrong": ()}),
        training_steps=learner.steps,
        training_episodes=learner.history.episodes,
        training_return=sums[1].sum() / counts.sum() if len(counts) else None,
        greedy_curve=tuple(greedy_curve),
        episode_curve=np.transpose([sums[0].cumsum(), *sums[1:] / sums[0]]).tolist(),
    )
