"""Tabular settings chosen from the MDP's size and its rewards."""

from contextlib import closing

import numpy as np

from parqour._util.arrays import Floats
from parqour.agents.settings import BUDGETS, Values, schedule_for
from parqour.agents.tabular.settings import TabularSettings
from parqour.envs.base import Slots
from parqour.envs.spaces import random_action
from parqour.errors import InputError
from parqour.mdp.mdp import Mdp
from parqour.mdp.terminations import FAIL, RUNNING
from parqour.worlds.kind import WorldKind

# Enough of a discount to prefer the shorter of two equal routes, and no more.
TIE_BREAK_DISCOUNT = 1e-9
SURVEY_STEPS = 5_000


def tabular_defaults(kind: WorldKind, given: Values) -> Values:
    rule = given.get("update")
    given = {**given, "agent": "sarsa"} if rule is not None and rule.on_policy else given
    if not kind.has_mdp:
        return _for_env(kind, given)
    if kind.layouts.vary(given.get("layout")):
        raise InputError(
            f"{kind.world.name} has a new layout every episode, and a Q-table can learn only one. "
            "Name it with --layout N, or use --agent dqn."
        )
    chosen = dict(_for_mdp(mdp := kind.mdp(given.get("layout")), given))
    if rule is not None and "steps" in chosen:  # Python is a hundred times slower.
        chosen["steps"] = int(np.clip(1_000 * mdp.choices.sum(), 400_000, 10_000_000))
    return chosen


def _for_mdp(mdp: Mdp, given: Values) -> Values:
    """Choose by whether there is chance.

    With no chance in the world, one visit tells all, so alpha is 1. Values start above any
    possible return, which makes a greedy agent try everything that might be better, and a table
    that has stopped changing is then optimal. With chance, alpha must fall to average it out.
    """
    pairs, sets_gamma = int(mdp.choices.sum()), "gamma" not in given
    gamma = _discount(mdp) if sets_gamma else given["gamma"]
    bonus = _goal_bonus(mdp) if sets_gamma else 0.0
    chosen = {"gamma": gamma, "goal_bonus": bonus, "initial_q": highest_return(mdp, gamma) + bonus}
    if mdp.deterministic and not len(mdp.outcomes.noise) and given["agent"] in ("q", "dyna-q"):
        budget = {"steps": min(10**8 + 2 * pairs * mdp.states, 10**11), "until_settled": True}
        epsilon = {"epsilon": 0.1, "epsilon_end": 0.0, "epsilon_decay": 0.99}
        return _completed(given, chosen, epsilon, budget)
    planning = given.get("planning", TabularSettings.model_fields["planning"].default)
    effort = {"dyna-q": 1 + planning, "q-lambda": 4}.get(given["agent"], 1)
    return _with_chance(given, chosen, min(3 * 10**7 + 20_000 * pairs, 10**10) // effort, 100.0)


def _for_env(kind: WorldKind, given: Values) -> Values:
    """With no MDP to read, a little random play shows the rewards."""
    (states, actions, *_), gamma = kind.encoding.q_axes(), kind.world.gamma
    with closing(kind.slots(1)) as slots:
        rewards, visited, deterministic = _survey(slots)
    gamma = gamma if gamma < 1 else _horizon_discount(kind.time_limit, states)
    gamma = given.get("gamma", gamma)
    # If no reward was met, one may be out of reach of random play, and hope will find it.
    chosen = {"gamma": gamma, "initial_q": max(rewards.max(), 0.0) if rewards.any() else 1.0}
    steps = int(np.clip(500 * visited * actions, 300_000, 1_000_000))
    if deterministic:
        return _with_chance(given, chosen, steps // 2, 1_000.0)
    return _with_chance(given, chosen, steps, 10.0)


def _survey(slots: Slots) -> tuple[Floats, int, bool]:
    """Return the rewards met, the count of states, and whether a pair always led to one outcome."""
    random, termination = np.random.default_rng(0), FAIL
    outcomes: set[tuple[tuple[bytes, int], bytes, float, bool]] = set()
    for step in range(SURVEY_STEPS):
        if termination != RUNNING or step % slots.time_limit == 0:
            slots.start(np.arange(1), {})
        masks = slots.action_masks()
        action = random_action(
            int(slots.action_space.n), None if masks is None else masks[0], random
        )
        pair = slots.observe().tobytes(), action
        (reward,), (termination,), _ = slots.step([action])
        outcomes.add((pair, slots.observe().tobytes(), reward, termination > RUNNING))
    pairs, next_states, rewards, _ = zip(*outcomes, strict=True)
    return np.array(rewards), len(set(next_states)), len(set(pairs)) == len(outcomes)


def _with_chance(given: Values, chosen: dict[str, object], steps: int, halving: float) -> Values:
    # SARSA learns the value of its own exploring, so it must do little of it.
    chance = 0.02 if "sarsa" in given["agent"] else 0.4
    end = 0.0 if given.keys() & {"epsilon_decay", "epsilon_end"} else chance
    chosen = chosen | {"ties": "random", "alpha_halving": 0.0 if "alpha" in given else halving}
    if given["agent"] == "q-lambda":  # A trace spreads false hope as fast as it is worn down.
        chosen["initial_q"] = 0.0
    epsilon = {"epsilon": chance, "epsilon_end": end, "epsilon_decay": 1.0}
    return _completed(given, chosen, epsilon, {"steps": steps})


def _completed(
    given: Values,
    chosen: dict[str, object],
    epsilon: dict[str, float],
    budget: Values,
) -> Values:
    return (
        {"alpha_halving": 0.0, "goal_bonus": 0.0, "ties": "first", "until_settled": False}
        | chosen
        | ({} if given.keys() & BUDGETS else dict(budget))
        | schedule_for(given, "alpha", _fixed("alpha_end", "alpha_decay"))
        | schedule_for(given, "epsilon", epsilon)
        | schedule_for(given, "gamma", _fixed("gamma_end", "gamma_decay"))
    )


def _fixed(*names: str) -> dict[str, float]:
    return {name: TabularSettings.model_fields[name].default for name in names}


def _discount(mdp: Mdp) -> float:
    """Return a discount just under the world's, so that sooner is better and no loop is free."""
    if mdp.gamma < 1 or not _has_free_steps(mdp):
        return mdp.gamma * (1 - TIE_BREAK_DISCOUNT)
    if not mdp.deterministic:
        return _horizon_discount(mdp.max_steps, mdp.states)
    # Where steps are free, only the discount wears false hopes down. Take the strongest one that
    # cannot outweigh the smallest difference in reward over the longest route.
    grain = _grain(mdp) / (abs(mdp.outcomes.reward).max() or 1)
    return 1 - max(TIE_BREAK_DISCOUNT, grain / (2 * mdp.states))


def _horizon_discount(time_limit: int, states: int) -> float:
    """Look as far ahead as an episode lasts. Any further, and pacing about looks free."""
    return 1 - 1 / max(2, min(time_limit, max(100, 4 * states)))


def _goal_bonus(mdp: Mdp) -> float:
    """Finishing may collect 0 in all, as a free loop does, and no discount tells those apart."""
    rewards = mdp.outcomes.reward
    can_tie = (rewards[mdp.reaches_goal] <= 0).any() or (rewards[mdp.goes_on] < 0).any()
    if not (mdp.deterministic and can_tie and _has_free_steps(mdp)):
        return 0.0
    return _grain(mdp) * (0.5 if mdp.gamma == 1 else TIE_BREAK_DISCOUNT)


def _has_free_steps(mdp: Mdp) -> bool:
    return bool((mdp.outcomes.reward[mdp.goes_on] >= 0).any())


def _grain(mdp: Mdp) -> float:
    """Return the smallest difference between two rewards, or between one and 0."""
    levels = np.unique(np.append(mdp.outcomes.reward, 0.0))
    return float(np.diff(levels).min()) if len(levels) > 1 else 1.0


def highest_return(mdp: Mdp, gamma: float) -> float:
    """Return a value that no return can exceed, unless a loop gains reward at gamma 1."""
    rewards, outcomes = mdp.outcomes.reward, mdp.outcomes
    last = rewards[~mdp.goes_on].max(initial=0.0)
    step = rewards[mdp.goes_on].max(initial=0.0)
    if mdp.reward_bound is not None:
        return mdp.reward_bound
    forever = step / (1 - gamma) if gamma < 1 else np.inf
    if mdp.gamma < 1 and gamma < 1:
        return float(max(last, forever))
    # A best route enters no state twice.
    entry = np.zeros(mdp.states)
    np.maximum.at(entry, outcomes.next_state[mdp.goes_on], rewards[mdp.goes_on])
    return float(min(last + entry.sum(), max(last, forever)))
