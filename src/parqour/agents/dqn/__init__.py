"""Deep Q-learning with replay. PyTorch is imported by these modules alone."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from parqour.agents.dqn.settings import CLASSIC, DqnSettings
from parqour.agents.family import Family, Validation
from parqour.agents.settings import Values
from parqour.errors import InputError, needing_extra

if TYPE_CHECKING:
    from torch.nn import Module

    from parqour._util.arrays import Weights
    from parqour.agents.learner import Learner
    from parqour.agents.policy import TrainedPolicy
    from parqour.worlds.kind import WorldKind

VALIDATION_EPISODES = 256


def _need_torch() -> None:
    with needing_extra("dqn"):
        import torch  # noqa: F401


class Dqn(Family[DqnSettings]):
    title, agents, settings = "DQN", ("dqn",), DqnSettings
    presets = {"classic": CLASSIC}
    libraries = ("torch",)

    def is_default_for(self, kind: WorldKind, named: Values) -> bool:
        return True

    def defaults(self, kind: WorldKind, given: Values) -> Values:
        _need_torch()
        from parqour.agents.dqn.defaults import dqn_defaults

        return dqn_defaults(kind, given)

    @contextmanager
    def learner(
        self, kind: WorldKind, settings: DqnSettings, network: Module | None = None
    ) -> Iterator[Learner]:
        _need_torch()
        from parqour.agents.dqn.courses import training_slots, with_all_actions
        from parqour.agents.dqn.defaults import observed
        from parqour.agents.dqn.learner import DqnLearner
        from parqour.agents.dqn.legacy.learner import CarriedOnLearner
        from parqour.agents.dqn.loop_breaker import loop_breaker_for
        from parqour.agents.dqn.network import build_network, tuned_torch
        from parqour.envs.base import BatchEnv
        from parqour.worlds.course.aids import TrainingAids

        kind = observed(kind, settings)
        with BatchEnv(training_slots(kind, settings)) as env:
            kind = with_all_actions(kind, settings)
            online = build_network(kind, settings, network)
            with tuned_torch(settings):
                learner = CarriedOnLearner if settings.retired else DqnLearner
                aided = TrainingAids(env) if settings.shaping else env
                yield learner(aided, online, settings, loop_breaker_for(kind, settings))

    def start_from(self, learner: Learner, kind: WorldKind, trained: TrainedPolicy) -> None:
        from parqour.agents.dqn.courses import with_all_actions
        from parqour.agents.dqn.learner import DqnLearner
        from parqour.agents.dqn.policy import NetworkPolicy

        assert isinstance(learner, DqnLearner)
        if not isinstance(trained, NetworkPolicy):
            raise InputError("that run has no network. Name a DQN's.")
        for name in ("hidden", "visits", "duelling"):
            if (theirs := getattr(trained.settings, name)) != getattr(learner.settings, name):
                raise InputError(f"its network does not fit: it has {name}={theirs}. Set the same.")
        world = with_all_actions(kind, learner.settings).world
        learner.start_from(trained.weights_for(learner.online, world))

    def sees(self, kind: WorldKind, settings: DqnSettings) -> str:
        from parqour.agents.dqn.defaults import observed

        return super().sees(observed(kind, settings), settings)

    def policy(
        self,
        kind: WorldKind,
        settings: DqnSettings,
        weights: Weights,
        network: Module | None = None,
    ) -> TrainedPolicy:
        _need_torch()
        from parqour.agents.dqn.defaults import observed
        from parqour.agents.dqn.policy import NetworkPolicy

        return NetworkPolicy(observed(kind, settings), settings, weights, network)

    def divergence_cause(self, settings: DqnSettings) -> str:
        return (
            f"a learning_rate ({settings.learning_rate:g}) or reward_scale "
            f"({settings.reward_scale:g}) too large, or an env that returns NaN"
        )

    def validation(self, settings: DqnSettings) -> Validation:
        return Validation(settings.schedule_steps, VALIDATION_EPISODES, stop_at=settings.stop_at)

    def keeps_best(self, settings: DqnSettings) -> bool:
        return settings.keep_best
