"""From what the user named to a whole set of settings: theirs, the preset's, then the world's."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from parqour.agents.dqn.defaults import dqn_defaults
from parqour.agents.settings import FAMILIES, PRESETS, DqnSettings, TabularSettings
from parqour.agents.tabular.defaults import stepping_defaults, tabular_defaults
from parqour.catalog import check_layout, has_table, is_generated, table_of
from parqour.errors import InputError, unknown
from parqour.worlds.gym import GymWorld
from parqour.worlds.reading import World
from parqour.worlds.schema import validate

DEFAULT_TABLE_STATES = 10_000  # An env with more, and no table of its own, gets the DQN.
_COUNTERPARTS = {"alpha": "learning_rate", "learning_rate": "alpha"}


def choose_settings(world: World, named: Mapping[str, Any]) -> TabularSettings | DqnSettings:
    named = {key: value for key, value in named.items() if value is not None}
    agent = named.setdefault("agent", "dqn" if _needs_network(world, named) else "q")
    if agent not in FAMILIES:
        raise InputError(unknown("agent", str(agent), FAMILIES))
    model = FAMILIES[agent]
    for key in named:
        if key not in model.model_fields and any(key in m.model_fields for m in FAMILIES.values()):
            mend = f"Use {_COUNTERPARTS[key]}" if key in _COUNTERPARTS else "Leave it out"
            raise InputError(f"{key} is not a setting of the {agent} agent. {mend}.")
    given = validate(model, named)
    check_layout(world, given.layout)
    if given.preset:
        budget = ("steps", "episodes") if given.steps or given.episodes else ()
        named = {key: value for key, value in PRESETS[model].items() if key not in budget} | named
        given = validate(model, named)

    if isinstance(given, DqnSettings):
        defaults = dqn_defaults(world, given)
    elif is_generated(world) and given.layout is None:
        raise InputError(
            f"{world.name} has a new layout every episode, and a table can learn only one. "
            "Name it with --layout N, or use --agent dqn."
        )
    elif isinstance(world, GymWorld) and not has_table(world):
        defaults = stepping_defaults(world, given)
    else:
        defaults = tabular_defaults(table_of(world, given.layout), given)
    return validate(model, defaults | named)


def _needs_network(world: World, named: Mapping[str, Any]) -> bool:
    if isinstance(world, GymWorld) and not has_table(world):
        few = (world.interface.observations.count or np.inf) <= DEFAULT_TABLE_STATES
        return not few or any(key not in TabularSettings.model_fields for key in named)
    return is_generated(world) or "network" in named or named.get("runners", 1) != 1
