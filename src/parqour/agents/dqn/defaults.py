"""DQN settings chosen from a world's size and its stated rewards."""

from math import inf
from typing import Any

from parqour.agents.dqn.settings import DqnSettings
from parqour.agents.settings import Values, schedule_for
from parqour.errors import InputError
from parqour.kinds.base import WorldKind
from parqour.mdps.mdp import Mdp
from parqour.sim.layouts.factory import Factory
from parqour.worlds.course import Course
from parqour.worlds.reading import World

MAX_PICTURE_CELLS = 40_000


def dqn_defaults(kind: WorldKind[World], given: Values) -> Values:
    _check_fit(kind, given)
    if kind.has_layouts:
        defaults = _COMMON | _for_course(kind.as_course("train"), given)
    else:
        defaults = _COMMON | (_for_mdp(kind.mdp()) if kind.has_mdp else _FOR_ANY_ENV)

    steps: int = given.get("steps", defaults["steps"])
    episodes: int = given.get("episodes", 0)
    if episodes:
        del defaults["steps"]
        steps = given.get("steps", min(steps, 40 * episodes))
    if "envs" not in given:
        runners = given.get("runners", DqnSettings.model_fields["runners"].default)
        envs = min(defaults["envs"], max(1, steps // 100), episodes or steps)
        envs = defaults["envs"] = -(-envs // runners) * runners
        defaults["update_every"] = min(defaults.get("update_every", envs), envs)
    defaults.setdefault("update_every", _COMMON["envs"])
    # A value is passed back one copy at a time, so even a short run needs many.
    paced = max(steps, defaults.pop("paced_for", 0))
    defaults["target_every"] = max(1, min(defaults["target_every"], paced // 100))
    start, end = (given.get(name, defaults[name]) for name in ("epsilon", "epsilon_end"))
    # Epsilon reaches its end after a fifth of the run.
    decay = min(1.0, max(end, 1e-3) / max(start, 1e-3)) ** (5 / paced)
    epsilon = {"epsilon": start, "epsilon_end": end, "epsilon_decay": decay}
    if "learning_rate" in given:
        defaults["learning_rate_end"] = given["learning_rate"]
    gamma, warmup = min(kind.world.gamma, 0.99), min(1000, steps // 10)
    return (
        {"gamma": gamma, "schedule_steps": steps, "warmup": warmup}
        | defaults
        | schedule_for(given, "epsilon", epsilon)
    )


def _check_fit(kind: WorldKind[World], given: Values) -> None:
    if given.get("network") == "lookahead" and not (
        kind.has_layouts and kind.as_course("look ahead").observation == "planes"
    ):
        raise InputError("network: lookahead needs a course that is seen as planes. Use plain.")
    if not kind.has_layouts and (given.get("shaping") or given.get("runners", 1) > 1):
        raise InputError("shaping and runners are for courses. Leave them out.")
    if (planes := kind.map_planes()) is not None and planes[..., 0].size > MAX_PICTURE_CELLS:
        raise InputError(
            f"the DQN draws the whole map for each state, so its limit is {MAX_PICTURE_CELLS:,} "
            "cells. Use --agent q."
        )
    if "train_layouts" in given and (not kind.generated or "layout" in given):
        raise InputError("train_layouts needs a generated course, and no layout. Leave it out.")


_COMMON: dict[str, Any] = {
    "envs": 64,
    "learning_rate": 2e-3,
    "learning_rate_end": 1e-4,
    "target_every": 3_200,
    "epsilon": 1.0,
    "epsilon_end": 0.02,
    "persistence": 0.0,
    "network": "plain",
    "head_share": 1.0,
    "shaping": False,
}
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


def _for_mdp(mdp: Mdp) -> dict[str, object]:
    largest = float(abs(mdp.outcomes.reward).max())
    return {
        "steps": min(250_000 + 500 * mdp.states, 1_000_000),
        "reward_scale": 10 / (largest or 10),
        "learning_rate": 1e-3,
        "target_every": 1_000,
        "epsilon_end": 0.2,
    }


def _for_course(course: Course, given: Values) -> dict[str, Any]:
    rules = Factory(course).rules
    shaping = given.get("shaping", True)
    largest = max(
        abs(rules.blocks["reward"]).max(), abs(rules.checkpoints["reward"]).max(initial=0)
    )
    network = given.get("network", "lookahead" if course.observation == "planes" else "plain")
    jumps = any("jump" in course.commands_of(action) for action in course.actions)
    only_walks = not jumps and rules.period == 1
    # The look-ahead finds a walk's cost. All else is left to the head, and to exploring.
    recipe = _LOOKING_AHEAD if only_walks and network == "lookahead" else _EXPLORING
    # Shaped, what is left to learn is the cost of single steps; otherwise it is the large rewards.
    scale = recipe["reward_scale"] / abs(course.command_reward or inf) if shaping else 0
    steps = 150_000
    if course.generated and "layout" not in given:
        steps = 300_000 if only_walks else 1_500_000
    return recipe | {
        "network": network,
        "shaping": shaping,
        "reward_scale": scale or 10 / float(largest or 10),
        "steps": steps,
    }
