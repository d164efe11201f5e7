"""The deep Q-network (Mnih et al., 2015). PyTorch is imported by these modules alone."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from parqour.agents.dqn.settings import CLASSIC, DqnSettings
from parqour.agents.family import Family, Validation
from parqour.agents.settings import Values

if TYPE_CHECKING:
    from torch.nn import Module

    from parqour.agents.learner import Learner
    from parqour.agents.policy import TrainedPolicy
    from parqour.arrays import Weights
    from parqour.kinds.base import WorldKind
    from parqour.worlds.reading import World


class Dqn(Family[DqnSettings]):
    title, agents, settings = "DQN", ("dqn",), DqnSettings
    presets = {"classic": CLASSIC}
    libraries = ("torch",)

    def is_default_for(self, kind: WorldKind[World], named: Values) -> bool:
        return True

    def defaults(self, kind: WorldKind[World], given: Values) -> Values:
        from parqour.agents.dqn.defaults import dqn_defaults

        return dqn_defaults(kind, given)

    @contextmanager
    def learner(
        self, kind: WorldKind[World], settings: DqnSettings, network: Module | None = None
    ) -> Iterator[Learner]:
        import torch

        from parqour.agents.dqn.learner import DqnLearner
        from parqour.agents.dqn.network import build_network, uses_course_encoder
        from parqour.envs.base import BatchEnv

        threads = torch.get_num_threads()
        with BatchEnv(kind.training_slots(settings.envs, settings.course_options)) as env:
            online = build_network(kind, settings, network)
            torch.set_num_threads(settings.threads)
            try:
                reorder = kind.observes_planes and not uses_course_encoder(kind, settings)
                yield DqnLearner(env, online, settings, planes_first=reorder)
            finally:
                torch.set_num_threads(threads)

    def policy(
        self,
        kind: WorldKind[World],
        settings: DqnSettings,
        weights: Weights,
        network: Module | None = None,
    ) -> TrainedPolicy:
        from parqour.agents.dqn.policy import NetworkPolicy

        return NetworkPolicy(kind, settings, weights, network)

    def divergence_cause(self, settings: DqnSettings) -> str:
        return (
            f"a learning_rate ({settings.learning_rate:g}) or reward_scale "
            f"({settings.reward_scale:g}) too large, or an env that returns NaN"
        )

    def validation(self, settings: DqnSettings) -> Validation:
        return Validation(settings.schedule_steps, stop_at=settings.stop_at)

    def keeps_best(self, settings: DqnSettings) -> bool:
        return settings.keep_best

    def cores(self, settings: DqnSettings) -> int:
        return settings.threads
