"""A model-based learner: it learns a course's local rules, and backs Q-values up through them.

It is of the Dyna family (Sutton, 1990), with decision trees for a model (Degris et al., 2006).
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from parqour.agents.dqn.settings import DqnSettings
from parqour.agents.family import Family, Validation
from parqour.agents.planner.settings import PlannerSettings
from parqour.agents.settings import Settings, Values
from parqour.errors import InputError

if TYPE_CHECKING:
    from torch.nn import Module

    from parqour.agents.learner import Learner
    from parqour.agents.policy import TrainedPolicy
    from parqour.arrays import Weights
    from parqour.kinds.base import WorldKind
    from parqour.worlds.reading import World

_CHOOSE_THE_DQN = DqnSettings.model_fields.keys() - Settings.model_fields.keys() | {"preset"}


class Planner(Family[PlannerSettings]):
    title, agents, settings = "Planner", ("planner",), PlannerSettings
    curves, log_clock = ("loss", "finish_rate"), True
    loss_title = "The model's error rate"

    def is_default_for(self, kind: WorldKind[World], named: Values) -> bool:
        own = (named.keys() - _CHOOSE_THE_DQN) & PlannerSettings.model_fields.keys()
        if not kind.generated or len(own) < len(named):
            return False
        from parqour.agents.planner.defaults import observed

        try:
            observed(kind)
        except InputError:
            return False
        return True

    def defaults(self, kind: WorldKind[World], given: Values) -> Values:
        from parqour.agents.planner.defaults import planner_defaults

        return planner_defaults(kind, given)

    @contextmanager
    def learner(
        self, kind: WorldKind[World], settings: PlannerSettings, network: Module | None = None
    ) -> Iterator[Learner]:
        from parqour.agents.planner.defaults import observed
        from parqour.agents.planner.learner import PlannerLearner
        from parqour.agents.planner.objective import objective_of

        seen = observed(kind)
        with closing(
            seen.training_slots(settings.round_episodes, settings.course_options)
        ) as slots:
            yield PlannerLearner(slots, seen.planes, objective_of(seen, settings.gamma), settings)

    def policy(
        self,
        kind: WorldKind[World],
        settings: PlannerSettings,
        weights: Weights,
        network: Module | None = None,
    ) -> TrainedPolicy:
        from parqour.agents.planner.policy import PlannerPolicy

        return PlannerPolicy(kind, settings.gamma, weights)

    def divergence_cause(self, settings: PlannerSettings) -> str:
        return "a reward too large to add up"

    def validation(self, settings: PlannerSettings) -> Validation:
        return Validation(None, settings.round_layouts)
