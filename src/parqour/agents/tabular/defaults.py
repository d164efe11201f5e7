"""Tabular settings chosen from a table's size and the rewards that it can pay."""

from typing import Any

import numpy as np

from parqour.agents.settings import TabularSettings, schedule_for
from parqour.tables.mdp import Mdp

HAIR = 1e-9  # Enough of a discount to prefer the shorter of two equal routes, and no more.


def tabular_defaults(mdp: Mdp, given: TabularSettings) -> dict[str, Any]:
    """Return values for the settings that `given` does not name.

    With no chance in the world, one visit tells all, so alpha is 1. Values start above any
    possible return, which makes a greedy agent try everything that might be better, and a table
    that has stopped changing is then optimal. With chance, alpha must fall to average it out.
    """
    named = given.model_fields_set
    pairs = int(mdp.choices.sum())
    gamma = given.gamma if "gamma" in named else _discount(mdp)
    defaults: dict[str, Any] = {"gamma": gamma}
    defaults["initial_q"] = highest_return(mdp, gamma)
    alpha = {"alpha": 1.0, "alpha_end": 0.0, "alpha_decay": 1.0}
    if mdp.deterministic and not len(mdp.outcomes.noise) and given.agent in ("q", "dyna-q"):
        epsilon = {"epsilon": 0.1, "epsilon_end": 0.0, "epsilon_decay": 0.99}
        budget = {"steps": min(10**8 + 2 * pairs * mdp.states, 10**11), "until_settled": True}
    else:
        # SARSA learns the value of its own exploring, so it must do little of it.
        chance = 0.02 if "sarsa" in given.agent else 0.4
        end = 0.0 if named & {"epsilon_decay", "epsilon_end"} else chance
        epsilon = {"epsilon": chance, "epsilon_end": end, "epsilon_decay": 1.0}
        defaults["ties"] = "random"
        if "alpha" not in named:
            defaults["alpha_halving"] = 100.0
        if given.agent == "q-lambda":  # A trace spreads false hope as fast as it is worn down.
            defaults["initial_q"] = 0.0
        effort = {"dyna-q": 1 + given.planning, "q-lambda": 4}.get(given.agent, 1)
        budget = {"steps": min(3 * 10**7 + 20_000 * pairs, 10**10) // effort}
    if not (given.steps or given.episodes):
        defaults |= budget
    rising = {"gamma_end": 1.0, "gamma_decay": 1.0}
    return (
        defaults
        | schedule_for(given, "alpha", alpha)
        | schedule_for(given, "epsilon", epsilon)
        | schedule_for(given, "gamma", rising)
    )


def _discount(mdp: Mdp) -> float:
    """Return a discount just under the world's, so that sooner is better and no loop is free."""
    rewards = mdp.outcomes.reward
    if mdp.gamma < 1 or (rewards[mdp.goes_on] < 0).all():
        return mdp.gamma * (1 - HAIR)
    if not mdp.deterministic:
        return 0.9999
    # Where steps are free, only the discount wears false hopes down. Take the strongest one that
    # cannot outweigh the smallest difference in reward over the longest route.
    levels = np.unique(np.append(rewards, 0.0))
    grain = np.diff(levels).min() / np.abs(levels).max() if len(levels) > 1 else 1.0
    return 1 - max(HAIR, float(grain) / (2 * mdp.states))


def highest_return(mdp: Mdp, gamma: float) -> float:
    """Return a value that no return can exceed, unless a loop pays at gamma 1."""
    rewards, outcomes = mdp.outcomes.reward, mdp.outcomes
    last = rewards[~mdp.goes_on].max(initial=0.0)
    step = rewards[mdp.goes_on].max(initial=0.0)
    if mdp.prize_total is not None:
        return mdp.prize_total
    forever = step / (1 - gamma) if gamma < 1 else np.inf
    if mdp.gamma < 1 and gamma < 1:
        return float(max(last, forever))
    # A best route enters no state twice.
    entry = np.zeros(mdp.states)
    np.maximum.at(entry, outcomes.next_state[mdp.goes_on], rewards[mdp.goes_on])
    return float(min(last + entry.sum(), max(last, forever)))
