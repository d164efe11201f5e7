"""DQN settings chosen from a world's size and its stated rewards."""

from math import inf
from typing import Any

from parqour.agents.settings import DqnSettings, schedule_for
from parqour.catalog import has_table, is_generated, table_of
from parqour.errors import InputError
from parqour.sim.layouts.factory import Factory
from parqour.tables.mdp import Mdp
from parqour.worlds.course import Course
from parqour.worlds.grid import Grid
from parqour.worlds.reading import World

MAX_PICTURE_CELLS = 40_000


def dqn_defaults(world: World, given: DqnSettings) -> dict[str, Any]:
    """Return values for the settings that `given` does not name."""
    _check_fit(world, given)
    named = given.model_fields_set
    if isinstance(world, Course):
        defaults = _for_course(world, given)
    else:
        defaults = _for_table(table_of(world)) if has_table(world) else dict(_FOR_ANY_ENV)

    steps = given.steps or defaults["steps"]
    if given.episodes:
        del defaults["steps"]
        steps = given.steps or min(steps, 40 * given.episodes)
    envs = given.envs
    if "envs" not in named:
        envs = min(defaults.get("envs", envs), max(1, steps // 100), given.episodes or envs)
        envs = defaults["envs"] = -(-envs // given.runners) * given.runners
        defaults["update_every"] = min(defaults.get("update_every", envs), envs)
    # A value is passed back one copy at a time, so even a short run needs many.
    paced = max(steps, defaults.pop("paced_for", 0))
    often = min(defaults.get("target_every", given.target_every), paced // 100)
    defaults["target_every"] = max(1, often)
    start = given.epsilon if "epsilon" in named else defaults.get("epsilon", 1.0)
    end = given.epsilon_end if "epsilon_end" in named else defaults.get("epsilon_end", 0.02)
    # Epsilon reaches its end after a fifth of the run.
    decay = min(1.0, max(end, 1e-3) / max(start, 1e-3)) ** (5 / paced)
    epsilon = {"epsilon": start, "epsilon_end": end, "epsilon_decay": decay}
    if "learning_rate" in named:
        defaults["learning_rate_end"] = given.learning_rate
    return (
        {"gamma": min(world.gamma, 0.99), "schedule_steps": steps, "warmup": min(1000, steps // 10)}
        | defaults
        | schedule_for(given, "epsilon", epsilon)
    )


def _check_fit(world: World, given: DqnSettings) -> None:
    if given.network == "lookahead" and getattr(world, "observation", None) != "planes":
        raise InputError("network: lookahead needs a course that is seen as planes. Use plain.")
    if not isinstance(world, Course) and (given.shaping or given.runners > 1):
        raise InputError("shaping and runners are for courses. Leave them out.")
    if isinstance(world, Grid) and world.shape[0] * world.shape[1] > MAX_PICTURE_CELLS:
        raise InputError(
            f"the DQN draws the whole map for each state, so its limit is {MAX_PICTURE_CELLS:,} "
            "cells. Use --agent q."
        )
    if given.train_layouts and (not is_generated(world) or given.layout is not None):
        raise InputError("train_layouts needs a generated course, and no layout. Leave it out.")


_FOR_ANY_ENV = {
    "steps": 150_000,
    "envs": 16,
    "update_every": 8,
    "learning_rate": 1e-3,
    "target_every": 1_000,
    "reward_scale": 0.1,
}
_LOOKING_AHEAD = {
    "reward_scale": 0.2,
    "epsilon": 0.3,
    "head_share": 0.3,
    # A shorter run copies and explores at the pace of this many steps. If it hurries, values sink
    # before any runner has finished, and the policy dithers.
    "paced_for": 300_000,
}
_EXPLORING = {
    "reward_scale": 0.1,
    "epsilon": 0.6,
    # Gaps and stairs take several jumps in a row, which single random actions seldom find.
    "persistence": 0.5,
    "learning_rate_end": 2e-5,
}


def _for_table(mdp: Mdp) -> dict[str, Any]:
    largest = float(abs(mdp.outcomes.reward).max())
    return {
        "steps": min(250_000 + 500 * mdp.states, 1_000_000),
        "reward_scale": 10 / (largest or 10),
        "learning_rate": 1e-3,
        "target_every": 1_000,
        "epsilon_end": 0.2,
    }


def _for_course(course: Course, given: DqnSettings) -> dict[str, Any]:
    rules = Factory(course).rules
    shaping = given.shaping or "shaping" not in given.model_fields_set
    largest = max(
        abs(rules.blocks["reward"]).max(), abs(rules.checkpoints["reward"]).max(initial=0)
    )
    network = "lookahead" if course.observation == "planes" else "plain"
    network = given.network if "network" in given.model_fields_set else network
    jumps = any("jump" in course.commands_of(action) for action in course.actions)
    only_walks = not jumps and rules.period == 1
    # The look-ahead can price a walk. All else is left to the head, and to exploring.
    kind = _LOOKING_AHEAD if only_walks and network == "lookahead" else _EXPLORING
    # Shaped, what is left to learn is the cost of single steps; otherwise it is the prizes.
    scale = kind["reward_scale"] / abs(course.command_reward or inf) if shaping else 0
    steps = 150_000
    if course.generated and given.layout is None:
        steps = 300_000 if only_walks else 1_500_000
    return kind | {
        "network": network,
        "shaping": shaping,
        "reward_scale": scale or 10 / float(largest or 10),
        "steps": steps,
    }
