"""Doing one job of a sweep. It touches no file, so it can run on any machine."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import TypeAlias

import gymnasium
import numpy as np

from parqour.agents.learner import Learner
from parqour.agents.registry import family_of, stored_settings
from parqour.agents.settings import Settings
from parqour.grading.grade import grade_trained
from parqour.grading.validation import validate_policy
from parqour.solver.chain import values_of_policies
from parqour.solver.metrics import Grade, exact_grade
from parqour.solver.solution import Solution
from parqour.training.snapshots import new_learner
from parqour.training.sweeps.cases import Job
from parqour.worlds.catalog import load
from parqour.worlds.kind import WorldKind
from parqour.worlds.mission.schema import GENERATORS
from parqour.worlds.registry import build_world, kind_of
from parqour.worlds.schema import Model

POINTS = 50  # In a curve of training episodes.
CURVE_GROWTH = 1.3  # Of the steps, from one point of the greedy policy's curve to the next.


class Trial(Model):
    """One run of a sweep."""

    seed: int
    error: str | None = None
    graded_on: str = "unvaried"  # Or "varied": on the dynamics that it learned.
    grade: Grade = Grade()
    training_steps: int = 0
    training_episodes: int = 0
    training_return: float | None = None  # The mean over all episodes, in its own world's rewards.
    greedy_curve: tuple[tuple[float, float], ...] = ()  # (step, value on the yardstick)
    episode_curve: tuple[tuple[float, float, float], ...] = ()  # (episode, return, steps)


JobResult: TypeAlias = tuple[str, list[dict[str, object]]]  # Its name, and its trials as JSON.


def run_job(job: Job) -> JobResult:
    if job.env_spec is not None:
        gymnasium.registry[job.env_spec.id] = job.env_spec
    if job.generator is not None:
        GENERATORS[job.world["generator"]] = job.generator
    unvaried, case = build_world(job.world), job.case
    kind, settings = kind_of(load(unvaried, case.changes)), stored_settings(case.settings)
    # Varied dynamics are graded as they were learned, and varied rewards by the unvaried ones.
    yardstick = kind if case.dynamics == case.changes else kind_of(load(unvaried, case.dynamics))
    layout, varied = settings.layout, bool(case.dynamics)
    attempt: Callable[[Settings], Trial] = partial(_any_trial, kind, yardstick)
    if case.compiled and family_of(settings.agent).is_compiled_on(yardstick, settings):
        if not kind.transfer.shares_states(
            layout, yardstick, layout
        ):  # Its Q-table can play only its own.
            yardstick, varied = kind, True
        attempt = partial(_compiled_trial, kind, Solution(yardstick.mdp(layout)))
    trials, graded_on = [], "varied" if varied else "unvaried"
    for seed in job.seeds:
        try:
            trial = attempt(settings.model_copy(update={"seed": seed}))
        except Exception as error:  # One run's failure must not lose the rest.
            trial = Trial(seed=seed, error=f"{type(error).__name__}: {error}")
        trials.append(trial.model_copy(update={"graded_on": graded_on}))
    return job.name, [trial.model_dump(mode="json") for trial in trials]


def _compiled_trial(kind: WorldKind, yardstick: Solution, settings: Settings) -> Trial:
    """Such runs are over in moments, so they share one solution and value a curve at once."""
    mdp, steps, policies = yardstick.mdp, list[int](), []
    with family_of(settings.agent).learner(kind, settings) as learner:
        for last in _progress(learner, learner.run()):
            if last or not steps or learner.steps >= CURVE_GROWTH * steps[-1]:
                steps.append(learner.steps)
                policies.append(mdp.greedy(learner.weights()["q"].astype(float)))
    curve = list(zip(steps, values_of_policies(mdp, np.array(policies)), strict=True))
    # Where its values are only bounds, there is no curve of them.
    return _trial(learner, exact_grade(yardstick, policies[-1]), [] if mdp.slack else curve)


def _any_trial(kind: WorldKind, yardstick: WorldKind, settings: Settings) -> Trial:
    load_policy = partial(family_of(settings.agent).policy, kind, settings)
    elsewhere, curve = None if yardstick is kind else yardstick.world, list[tuple[int, float]]()
    with new_learner(kind, settings) as snapshots:
        learner, scored = snapshots.learner, snapshots.evaluations
        for last in _progress(learner, snapshots.train()):
            snapshots.watch(last)
            grown = last or not curve or learner.steps >= CURVE_GROWTH * curve[-1][0]
            if not (len(scored) > len(curve) if snapshots.evaluator else grown):
                continue
            if scored and elsewhere is None:
                curve.append((learner.steps, scored[-1][1]))
            else:
                score = validate_policy(load_policy(learner.weights()), settings, elsewhere)[0]
                curve.append((learner.steps, score))
        grade = grade_trained(load_policy(snapshots.policies()["final"][1]), settings, elsewhere)
    return _trial(learner, grade, curve)


def _progress(learner: Learner, pauses: Iterator[None]) -> Iterator[bool]:
    """Train, and yield at each pause whether it is the last."""
    for last in chain((False for _ in pauses), [True]):
        if learner.diverged:
            raise ArithmeticError(f"training diverged to NaN or infinity by step {learner.steps:,}")
        yield last


def _trial(learner: Learner, grade: Grade, greedy_curve: list[tuple[int, float]]) -> Trial:
    table = learner.history.table()
    counts = np.diff(table["episode"], prepend=0)
    firsts = np.arange(0, len(counts), max(1, -(-len(counts) // POINTS)))
    sums = (
        np.add.reduceat([counts, table["return"] * counts, table["steps"] * counts], firsts, axis=1)
        if len(counts)
        else np.zeros((3, 0))
    )
    return Trial(
        seed=learner.settings.seed,
        grade=_brief(grade),
        training_steps=learner.steps,
        training_episodes=learner.history.episodes,
        training_return=sums[1].sum() / counts.sum() if len(counts) else None,
        greedy_curve=tuple(greedy_curve),
        episode_curve=np.transpose([sums[0].cumsum(), *sums[1:] / sums[0]]).tolist(),
    )


def _brief(grade: Grade) -> Grade:
    seen = grade.seen and _brief(grade.seen)
    return grade.model_copy(update={"wrong": (), "regrets": None, "scores": None, "seen": seen})
