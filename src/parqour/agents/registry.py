"""The families of learners, and the way from what a user named to a whole set of settings."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from parqour.agents.dqn import Dqn
from parqour.agents.family import Family
from parqour.agents.planner import Planner
from parqour.agents.settings import BUDGETS, Settings, Values, checked_values
from parqour.agents.tabular import Tabular
from parqour.errors import InputError, unknown
from parqour.worlds.schema import validate

if TYPE_CHECKING:
    from parqour.worlds.kind import WorldKind
    from parqour.worlds.schema import World

# With no agent named, the first that is a default for the world is chosen.
FAMILIES: list[Family[Any]] = [Tabular(), Planner(), Dqn()]
_COUNTERPARTS = {"alpha": "learning_rate", "learning_rate": "alpha"}


def agents() -> dict[str, Family[Any]]:
    return {agent: family for family in FAMILIES for agent in family.agents}


def family_of(agent: object) -> Family[Any]:
    if not isinstance(agent, str) or agent not in agents():
        raise InputError(unknown("agent", str(agent), agents()))
    return agents()[agent]


def stored_settings(keys: Values) -> Settings:
    return validate(family_of(keys.get("agent")).settings, keys)


def what_it_sees(kind: WorldKind, settings: Settings) -> str:
    return family_of(settings.agent).sees(kind, settings)


def trained_beside(others: Sequence[World]) -> Values:
    """Return the setting with which a run trains on other courses too."""
    return {"other_courses": [one.model_dump(mode="json") for one in others]} if others else {}


def choose_settings(kind: WorldKind, named: Values) -> Settings:
    """What the user named beats the preset, which beats the defaults for the world."""
    named = {key: value for key, value in named.items() if value is not None}
    if "other_courses" in named and named.setdefault("agent", "dqn") != "dqn":
        raise InputError("only the DQN can train on several courses. Use --agent dqn.")
    if "agent" not in named:
        named["agent"] = next(f for f in FAMILIES if f.is_default_for(kind, named)).agents[0]
    family = family_of(named["agent"])
    for key in named:
        owners = [other for other in FAMILIES if key in other.settings.model_fields]
        if owners and family not in owners:
            fix = f"Use {_COUNTERPARTS[key]}" if key in _COUNTERPARTS else "Leave it out"
            raise InputError(f"{key} is not a setting of the {named['agent']} agent. {fix}.")
    given = checked_values(family.settings, family.understood(named))
    kind.layouts.check(given.get("layout"))
    kind.layouts.check(given.get("layouts"))
    if {"layout", "layouts"} <= given.keys():
        raise InputError("layouts: a run on one layout is graded on that one. Leave it out.")
    if "train_layouts" in given:
        kind.play.check_train_layouts(given.get("layout"))
    if "preset" in given:
        if given["preset"] not in family.presets:
            raise InputError(unknown("preset", given["preset"], family.presets))
        budget = BUDGETS if given.keys() & BUDGETS else ()
        preset = family.presets[given["preset"]]
        given = {key: value for key, value in preset.items() if key not in budget} | given
    return validate(family.settings, {**family.defaults(kind, given), **given})
