"""Keeping policies as training goes: the best so far, and earlier ones for videos."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from parqour._util.arrays import Weights
from parqour._util.serialisation import Tree
from parqour.agents.learner import Learner
from parqour.agents.registry import family_of
from parqour.agents.settings import Settings
from parqour.errors import blame
from parqour.grading.validation import validate_policy
from parqour.runs.run import load_run
from parqour.worlds.kind import WorldKind
from parqour.worlds.registry import build_world

if TYPE_CHECKING:
    from torch.nn import Module

HELD = 2  # Rounds in a row that must reach `stop_at`.
EARLIER = 6  # Policies kept at doubling steps.


class Evaluator(NamedTuple):
    round_at: Callable[[int], int]  # An evaluation is due when this of the steps has risen.
    score: Callable[[], list[float]]
    stop_at: float | None = None
    steers: bool = True  # Whether the scores are a part of training, and not only for a picture.


@contextmanager
def new_learner(
    kind: WorldKind,
    settings: Settings,
    network: "Module | None" = None,
    curve: bool = False,
    resumed: bool = False,
) -> Iterator["PolicySnapshots"]:
    """Yield a new learner, inside the PolicySnapshots that watch it.

    With `curve`, one that has no validation of its own is scored too, if an MDP makes that exact.
    """
    family = family_of(settings.agent)
    with family.learner(kind, settings, network) as learner:
        if (earlier := settings.earlier_run) and not resumed:
            with blame("init_from"):
                family.start_from(learner, kind, load_run(earlier, network).agent())

        def score() -> list[float]:
            trained = family.policy(kind, settings, learner.weights(), network)
            worlds = [None, *map(build_world, settings.other_worlds)]
            return np.mean([validate_policy(trained, settings, one) for one in worlds], 0).tolist()

        evaluator = None
        if (validation := family.validation(settings)) is not None:
            every = max(1_000, (validation.span or 0) // kind.play.validation_rounds)
            round_at = (lambda steps: steps // every) if validation.span else int.bit_length
            evaluator = Evaluator(round_at, score, validation.stop_at)
        elif curve and kind.has_mdp and not kind.layouts.vary(settings.layout):
            mdp = kind.mdp(settings.layout)
            # The first round waits until training has cost about as much as a round can.
            cost = mdp.states * (1 if mdp.deterministic else 1 + mdp.max_steps // 10)
            if not mdp.slack:  # Its values would be only bounds.
                evaluator = Evaluator(lambda at: (at // cost).bit_length(), score, steers=False)
        yield PolicySnapshots(learner, evaluator, family.keeps_best(settings))


class PolicySnapshots:
    def __init__(self, learner: Learner, evaluator: Evaluator | None, keep_best: bool) -> None:
        self.learner, self.evaluator, self.keep_best = learner, evaluator, keep_best
        self._watched = 0
        self.evaluations: list[list[float]] = []
        self.earlier: dict[int, Weights] = {0: learner.weights()}
        self.best: dict[int, Weights] = {}  # The best so far alone, by its step.

    def train(self) -> Iterator[None]:
        """Run the learner, until its budget is spent or `watch` has seen it hold its target."""
        pauses = self.learner.run()
        while not self._holds_target() and next(pauses, True) is None:
            yield

    def _holds_target(self) -> bool:
        if self.evaluator is None or self.evaluator.stop_at is None:
            return False
        return sum(row[1] >= self.evaluator.stop_at for row in self.evaluations[-HELD:]) == HELD

    def watch(self, last: bool = False) -> None:
        """Do what is due at the learner's present step. At the `last`, always evaluate."""
        steps = self._watched = self.learner.steps
        if steps >= max(100, 2 * max(self.earlier)):
            self.earlier = dict([*self.earlier.items(), (steps, self.learner.weights())][-EARLIER:])
        if self.evaluator is None:
            return
        evaluated = int(self.evaluations[-1][0]) if self.evaluations else 0
        due = self.evaluator.round_at(steps) > self.evaluator.round_at(evaluated)
        if due or (last and steps > evaluated):
            figures = self.evaluator.score()
            record = max((row[1] for row in self.evaluations), default=-np.inf)
            if self.evaluator.steers and figures[0] >= record:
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
