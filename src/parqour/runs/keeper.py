"""Keeping policies as training goes: the best so far, and earlier ones for films."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from parqour.agents.learner import Learner
from parqour.agents.settings import DqnSettings
from parqour.catalog import has_table, is_generated, table_of
from parqour.exact.chain import Chain
from parqour.runs.contests import by_sight, contest, joined
from parqour.runs.episodes import Player
from parqour.runs.grading import actions_in
from parqour.runs.rollouts import Policy, batches_of
from parqour.sim.layouts import CHOOSING, training_layouts
from parqour.states import Tree
from parqour.worlds.course import Course
from parqour.worlds.gym import GymWorld
from parqour.worlds.reading import World
from parqour.worlds.repeating import follows_its_seed

Weights: TypeAlias = dict[str, np.ndarray]
COLUMNS = ("step", "return", "finish_rate", "seen_return", "seen_finish_rate")
ROUNDS = 10  # Evaluations in a run, or twice as many where they are cheap.
RUNNERS_JUDGED = 1_000  # Or a tenth of that where each step draws a picture.
EARLIER = 6  # Policies kept at doubling steps.


class Judge(NamedTuple):
    every: int  # Steps between evaluations.
    score: Callable[[], list[float]]  # COLUMNS, but for the step.


def make_judge(world: World, settings: DqnSettings, policy: Policy) -> Judge:
    """Score by playing, on layouts and seeds that are neither trained on nor graded."""

    def on_course(course: Course, layouts: range) -> list[float]:
        judged = RUNNERS_JUDGED // (10 if course.observation == "pixels" else 1)
        batches = batches_of(course, layouts[: judged // settings.runners], settings.runners)
        results = joined([contest(batch, [by_sight(policy)]) for batch in batches])
        return [results.returns.mean(), results.finished.mean()]

    def score() -> list[float]:
        if isinstance(world, Course):
            seen = training_layouts(settings.layout, settings.train_layouts)
            unseen = CHOOSING if is_generated(world) and settings.layout is None else seen
            alike = not is_generated(world) and settings.runners == 1
            figures = on_course(world, unseen[:1] if alike else unseen)
            return figures + (on_course(world, seen) if settings.train_layouts else [np.nan] * 2)
        if isinstance(world, GymWorld) and not has_table(world):
            with Player(world, policy, 20 if follows_its_seed(world) else 1) as player:
                scores = [episode.score for episode in player.play(CHOOSING[:20])]
            return [float(np.mean(scores)), *[np.nan] * 3]
        mdp = table_of(world)
        chain = Chain(mdp, actions_in(world, mdp, policy))
        amounts = chain.chosen(mdp.rewards, mdp.expect(mdp.reaches_goal))
        totals = (
            chain.total_within(amounts, g, mdp.max_steps, mdp.starts) for g in (mdp.gamma, 1.0)
        )
        discounted, plain = (mdp.start_chances @ total for total in totals)
        return [discounted[0], plain[1] if mdp.has_goal else np.nan, np.nan, np.nan]

    rounds = ROUNDS if isinstance(world, Course) else 2 * ROUNDS
    return Judge(max(1_000, settings.schedule_steps // rounds), score)


class Keeper:
    def __init__(self, learner: Learner, judge: Judge | None, keep_best: bool) -> None:
        self.learner, self.judge, self.keep_best = learner, judge, keep_best
        self._watched = 0
        self.evaluations: list[list[float]] = []
        self.earlier: dict[int, Weights] = {0: learner.weights()}
        self.best: dict[int, Weights] = {}  # The best so far alone, by its step.

    def watch(self, last: bool = False) -> None:
        """Do what is due at the learner's present step. At the `last`, always evaluate."""
        steps = self._watched = self.learner.steps
        if steps >= max(100, 2 * max(self.earlier)):
            self.earlier = dict([*self.earlier.items(), (steps, self.learner.weights())][-EARLIER:])
        if self.judge is None:
            return
        judged = int(self.evaluations[-1][0]) if self.evaluations else 0
        if steps // self.judge.every > judged // self.judge.every or (last and steps > judged):
            figures = self.judge.score()
            if figures[0] >= max((row[1] for row in self.evaluations), default=-np.inf):
                self.best = {steps: self.learner.weights()}
            self.evaluations.append([steps, *figures])

    def policies(self) -> dict[str, tuple[int, Weights]]:
        """Return the step and the weights of the early, middle and final policies."""
        earlier, best = (
            list(self.earlier.items()),
            list(self.best.items()) if self.keep_best else [],
        )
        if self.learner.diverged:
            # Weights are known to be sound only once the learner has acted on them.
            earlier, best = (
                [p for p in kept if p[0] < max(1, self._watched)] for kept in (earlier, best)
            )
        latest = (
            earlier[-1] if self.learner.diverged else (self.learner.steps, self.learner.weights())
        )
        final = best[0] if best else latest
        return {"early": earlier[0], "middle": earlier[len(earlier) // 2], "final": final}

    def snapshot(self) -> Tree:
        kept = {
            name: {str(step): weights for step, weights in policies.items()}
            for name, policies in (("earlier", self.earlier), ("best", self.best))
        }
        return kept | {"evaluations": np.array(self.evaluations, float)}

    def restore(self, snapshot: Tree) -> None:
        self.evaluations = snapshot["evaluations"].tolist()
        self.earlier, self.best = (
            {int(step): weights for step, weights in snapshot.get(name, {}).items()}
            for name in ("earlier", "best")
        )
