"""Learners that keep a table of Q-values."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, get_args

from parqour.agents.family import Family
from parqour.agents.settings import Values
from parqour.agents.tabular.own_rule import Rule
from parqour.agents.tabular.settings import CLASSIC, TabularAgent, TabularSettings
from parqour.errors import InputError

if TYPE_CHECKING:
    from torch.nn import Module

    from parqour._util.arrays import Weights
    from parqour.agents.learner import Learner
    from parqour.agents.policy import TrainedPolicy
    from parqour.worlds.kind import WorldKind

DEFAULT_STATES = 10_000  # An env with more observations, and no MDP, is left to a network.


class Tabular(Family[TabularSettings]):
    title, agents, settings = "Tabular", get_args(TabularAgent), TabularSettings
    presets = {"classic": CLASSIC}
    clock, curves = "episode", ("return", "steps")

    def is_default_for(self, kind: WorldKind, named: Values) -> bool:
        if "update" in named:
            return True
        if kind.has_mdp:
            return not (
                kind.layouts.differ
                or {"network", "init_from"} & named.keys()
                or named.get("runners", 1) != 1
            )
        few = 0 < (kind.encoding.observations.count or 0) <= DEFAULT_STATES
        return few and all(key in TabularSettings.model_fields for key in named)

    def understood(self, named: Values) -> Values:
        if "update" not in named:
            return named
        if named["agent"] != "q":
            raise InputError(f"update: it replaces {named['agent']}'s rule. Leave agent out.")
        return {**named, "update": Rule.of(named["update"])}

    def defaults(self, kind: WorldKind, given: Values) -> Values:
        from parqour.agents.tabular.defaults import tabular_defaults

        return tabular_defaults(kind, given)

    @contextmanager
    def learner(
        self, kind: WorldKind, settings: TabularSettings, network: Module | None = None
    ) -> Iterator[Learner]:
        from parqour.agents.tabular.learner import CompiledLearner
        from parqour.agents.tabular.stepping import SteppingLearner

        if kind.has_mdp:
            yield CompiledLearner(kind.mdp(settings.layout), settings)
        else:
            with closing(kind.slots(1)) as slots:
                yield SteppingLearner(slots, kind.encoding.q_axes(), settings)

    def policy(
        self,
        kind: WorldKind,
        settings: TabularSettings,
        weights: Weights,
        network: Module | None = None,
    ) -> TrainedPolicy:
        from parqour.agents.tabular.policy import QTablePolicy

        return QTablePolicy(kind, weights["q"].astype(float, copy=False), settings.layout)

    def divergence_cause(self, settings: TabularSettings) -> str:
        return "a fault in the update rule" if settings.update else "alpha or initial_q too large"

    def is_compiled_on(self, kind: WorldKind, settings: TabularSettings) -> bool:
        return kind.has_mdp and settings.update is None
