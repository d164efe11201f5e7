"""A table world as an MDP."""

import numpy as np

from parqour.mdp.lists import Outcome, mdp_from
from parqour.mdp.mdp import Mdp
from parqour.mdp.terminations import TERMINATIONS
from parqour.worlds.listed.schema import Choice, Listed

DEFAULT_TIME_LIMIT = 1_000


def listed_mdp(world: Listed) -> Mdp:
    number = {name: state for state, name in enumerate(world.states)}

    def outcomes(state: str, choice: Choice) -> list[Outcome]:
        total = sum(way.chance for way in choice.ways)
        return [
            Outcome(
                way.chance / total,
                number[way.to or state],
                way.reward,
                TERMINATIONS[way.ends],
                noise=choice.noise,
            )
            for way in choice.ways
            if way.chance
        ]

    states = [[outcomes(name, choice) for _, choice in world.choices(name)] for name in number]
    time_limit = world.max_steps or DEFAULT_TIME_LIMIT
    starts = np.array([world.start_chances.get(name, 0.0) for name in number])
    return mdp_from(states, starts, gamma=world.gamma, max_steps=time_limit)
