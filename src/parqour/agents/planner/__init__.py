"""A model-based learner: it learns a course's local rules, and backs Q-values up through them.

The model is decision trees (Degris et al., 2006), and each layout is solved by value iteration.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from parqour.agents.family import Family, Validation
from parqour.agents.planner.settings import PlannerSettings
from parqour.agents.settings import Values
from parqour.errors import InputError
from parqour.worlds.course.schema import View, as_course

if TYPE_CHECKING:
    from torch.nn import Module

    from parqour._util.arrays import Weights
    from parqour.agents.learner import Learner
    from parqour.agents.policy import TrainedPolicy
    from parqour.worlds.kind import WorldKind

VALIDATION_LAYOUTS = 8  # They are only for the curve, and a poor model is slow to plan with.


class Planner(Family[PlannerSettings]):
    title, agents, settings = "Planner", ("planner",), PlannerSettings
    curves, log_clock = ("loss", "finish_rate"), True
    loss_title = "The model's error rate"

    def is_default_for(self, kind: WorldKind, named: Values) -> bool:
        if not named.keys() <= self.settings.model_fields.keys() - {"preset"}:
            return False
        from parqour.agents.planner.defaults import observed

        try:
            course = as_course(kind.world, "use the planner")
            # Whoever narrows the view wants a learner that keeps to it.
            return course.generated and not course.view.is_narrowed and bool(observed(kind))
        except InputError:
            return False

    def sees(self, kind: WorldKind, settings: PlannerSettings) -> str:
        view = as_course(kind.world, "use the planner").view
        shown = "the whole course, with each block's kind and the future of any movers"
        if view.whole or view.window == View().window:
            return shown
        return "{}, and not just the {} x {} cells of the course's `view`".format(
            shown, *view.window
        )

    def defaults(self, kind: WorldKind, given: Values) -> Values:
        from parqour.agents.planner.defaults import planner_defaults

        return planner_defaults(kind, given)

    @contextmanager
    def learner(
        self, kind: WorldKind, settings: PlannerSettings, network: Module | None = None
    ) -> Iterator[Learner]:
        from parqour.agents.planner.defaults import observed
        from parqour.agents.planner.learner import PlannerLearner
        from parqour.agents.planner.objective import objective_of

        seen = observed(kind)
        with closing(
            seen.play.training_slots(settings.round_episodes, settings.episode_options)
        ) as slots:
            yield PlannerLearner(slots, seen.planes, objective_of(seen, settings.gamma), settings)

    def policy(
        self,
        kind: WorldKind,
        settings: PlannerSettings,
        weights: Weights,
        network: Module | None = None,
    ) -> TrainedPolicy:
        from parqour.agents.planner.defaults import observed
        from parqour.agents.planner.policy import PlannerPolicy

        return PlannerPolicy(observed(kind), settings.gamma, weights)

    def divergence_cause(self, settings: PlannerSettings) -> str:
        return "a reward too large to add up"

    def validation(self, settings: PlannerSettings) -> Validation:
        return Validation(None, min(settings.round_layouts, VALIDATION_LAYOUTS))
