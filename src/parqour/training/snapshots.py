"""Keeping policies as training goes: the best so far, and earlier ones for videos."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from parqour.agents.learner import Learner
from parqour.agents.registry import family_of
from parqour.agents.settings import Settings
from parqour.arrays import Weights
from parqour.evaluation.validation import validate_policy
from parqour.kinds.base import WorldKind
from parqour.states import Tree
from parqour.worlds.reading import World

if TYPE_CHECKING:
    from torch.nn import Module

ROUNDS = 10  # Of validation in a run, or twice as many where they are cheap.
EARLIER = 6  # Policies kept at doubling steps.


class Evaluator(NamedTuple):
    every: int  # Steps between evaluations.
    score: Callable[[], list[float]]


@contextmanager
def new_learner(
    kind: WorldKind[World], settings: Settings, network: "Module | None" = None
) -> Iterator["PolicySnapshots"]:
    """Yield a new learner, inside the PolicySnapshots that watch it."""
    family = family_of(settings.agent)
    with family.learner(kind, settings, network) as learner:

        def score() -> list[float]:
            trained = family.policy(kind, settings, learner.weights(), network)
            return validate_policy(trained, settings)

        evaluator, rounds = None, ROUNDS if kind.has_layouts else 2 * ROUNDS
        if (span := family.validation_span(settings)) is not None:
            evaluator = Evaluator(max(1_000, span // rounds), score)
        yield PolicySnapshots(learner, evaluator, family.keeps_best(settings))


class PolicySnapshots:
    def __init__(self, learner: Learner, evaluator: Evaluator | None, keep_best: bool) -> None:
        self.learner, self.evaluator, self.keep_best = learner, evaluator, keep_best
        self._watched = 0
        self.evaluations: list[list[float]] = []
        self.earlier: dict[int, Weights] = {0: learner.weights()}
        self.best: dict[int, Weights] = {}  # The best so far alone, by its step.

    def watch(self, last: bool = False) -> None:
        """Do what is due at the learner's present step. At the `last`, always evaluate."""
        steps = self._watched = self.learner.steps
        if steps >= max(100, 2 * max(self.earlier)):
            self.earlier = dict([*self.earlier.items(), (steps, self.learner.weights())][-EARLIER:])
        if self.evaluator is None:
            return
        evaluated = int(self.evaluations[-1][0]) if self.evaluations else 0
        if steps // self.evaluator.every > evaluated // self.evaluator.every or (
            last and steps > evaluated
        ):
            figures = self.evaluator.score()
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
