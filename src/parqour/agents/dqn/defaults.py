"""DQN settings chosen from a world's size and its stated rewards."""

from math import inf
from typing import Any

import numpy as np

from parqour.agents.dqn.settings import SIMPLE, DqnSettings
from parqour.agents.settings import BUDGETS, Values, schedule_for
from parqour.envs.base import BatchEnv
from parqour.errors import InputError
from parqour.kinds.base import WorldKind
from parqour.mdps.mdp import Mdp, masked_argmax
from parqour.sim.layouts.factory import Factory
from parqour.worlds.course import Course
from parqour.worlds.reading import World

MAX_PICTURE_CELLS = 40_000
TRIAL_STEPS = 200
FEWEST_UPDATES = 600  # A short run on a course takes fewer steps for each, to get so many.


def dqn_defaults(kind: WorldKind[World], given: Values) -> Values:
    _check_fit(kind, given)
    if kind.has_layouts:
        defaults = _COMMON | _for_course(kind.as_course("train"), given)
    elif kind.has_mdp:
        defaults = _COMMON | _for_mdp(kind.mdp())
    elif kind.has_map:
        defaults = _COMMON | _FOR_A_MISSION | _for_mission(kind)
    else:
        stop_at = None if BUDGETS & given.keys() else kind.reward_threshold
        defaults = (
            _COMMON
            | _FOR_ANY_ENV
            | {"stop_at": stop_at, "reward_scale": _reward_scale_by_trial(kind)}
        )

    steps: int = given.get("steps", defaults["steps"])
    episodes: int = given.get("episodes", 0)
    if episodes:
        del defaults["steps"]
        steps = given.get("steps", min(steps, 40 * episodes))
    defaults |= _sizes(defaults, given, steps, episodes)
    # A value is passed back one copy at a time, so even a short run needs many.
    paced = max(steps, defaults.pop("paced_for", 0))
    defaults["target_every"] = min(defaults["target_every"], max(1, paced // 100))
    start, end = (given.get(name, defaults[name]) for name in ("epsilon", "epsilon_end"))
    # Epsilon reaches its end after a fifth of the run.
    decay = min(1.0, max(end, 1e-3) / max(start, 1e-3)) ** (5 / paced)
    epsilon = {"epsilon": start, "epsilon_end": end, "epsilon_decay": decay}
    for name in given.keys() & ("learning_rate", "trace_decay", "row_discount"):
        defaults[f"{name}_end"] = given[name]
    defaults["gamma"] = min(kind.world.gamma, defaults["gamma"])
    timing = {"schedule_steps": steps, "warmup": min(1000, steps // 10)}
    return timing | defaults | schedule_for(given, "epsilon", epsilon)


def _sizes(defaults: Values, given: Values, steps: int, episodes: int) -> dict[str, Any]:
    """Return the envs, and the sizes that follow from them."""
    runners = given.get("runners", DqnSettings.model_fields["runners"].default)
    envs = min(defaults["envs"], max(1, steps // 100), episodes or steps)
    envs = min(envs, max(64, steps // FEWEST_UPDATES))
    envs = -(-envs // runners) * runners
    every = defaults.get("update_every", max(envs, 64) if "envs" in given else envs)
    every = every if "envs" in given else min(every, max(envs, steps // FEWEST_UPDATES))
    batch = int(np.clip(every, 128, defaults["batch"]))
    replay = defaults["replay"] or 64 * given.get("update_every", every)  # Stored values go stale.
    overlap = given.get("envs", envs) >= 256 and given.get("network") != "own"
    return {
        "envs": envs,
        "update_every": every,
        "batch": batch,
        "replay": replay,
        "overlap": overlap,
    }


def _trial(kind: WorldKind[World]) -> tuple[np.ndarray, int]:
    """Return the sizes of the rewards of some random steps, and their longest episode's length."""
    random, sizes = np.random.default_rng(0), np.zeros(TRIAL_STEPS)
    starts = [0]
    with BatchEnv(kind.slots(1)) as env:
        info = env.reset(seed=0)[1]
        for step in range(TRIAL_STEPS):
            choices = random.random((1, int(kind.learner_spaces[1].n)))
            _, reward, *ends, info = env.step(masked_argmax(choices, info.get("action_mask")))
            sizes[step] = abs(reward[0])
            starts += [step + 1] * bool(np.any(ends))
    return np.nan_to_num(sizes, posinf=0), int(np.diff([*starts, TRIAL_STEPS]).max())


def _reward_scale_by_trial(kind: WorldKind[World]) -> float:
    """Bring returns to about 1 or 2."""
    sizes, longest = _trial(kind)
    # A trained policy's episodes may be longer than random ones.
    horizon = min(50, kind.time_limit, 3 * longest)
    return 1 / float(max(horizon * np.median(sizes), sizes.max()) or 1)


def _check_fit(kind: WorldKind[World], given: Values) -> None:
    course = kind.as_course("train") if kind.has_layouts else None
    standard = course is not None and _has_standard_planes(course)
    if given.get("network") == "lookahead" and not standard:
        raise InputError("network: lookahead needs a course's standard planes. Use plain.")
    if given.get("mirror") and not (course and standard and course.mirrored_actions):
        raise InputError("mirror needs a course's standard planes, and west and east alike.")
    if given.get("mirror") and course and Factory(course).rules.belts:
        raise InputError("mirror would not turn this course's belts round. Leave it out.")
    if not kind.has_layouts and (given.get("shaping") or given.get("runners", 1) > 1):
        raise InputError("shaping and runners are for courses. Leave them out.")
    if given.get("exploring_starts") and (kind.has_layouts or kind.has_mdp or not kind.has_map):
        raise InputError("exploring_starts is for missions that have no MDP. Leave it out.")
    if (planes := kind.map_planes()) is not None and planes[..., 0].size > MAX_PICTURE_CELLS:
        raise InputError(
            f"the DQN draws the whole map for each state, so its limit is {MAX_PICTURE_CELLS:,} "
            "cells. Use --agent q."
        )


def _has_standard_planes(course: Course) -> bool:
    view = course.view
    return course.observation == "planes" and not (view.whole or view.blocks or view.future)


_COMMON: dict[str, Any] = SIMPLE | {
    "envs": 64,
    "batch": 128,
    "replay": 50_000,
    "hidden": 128,
    "gamma": 0.99,
    "n_step": 3,
    "learning_rate": 2e-3,
    "learning_rate_end": 1e-4,
    "target_every": 3_200,
    "epsilon": 1.0,
    "epsilon_end": 0.02,
    "persistence": 0.0,
    "head_share": 1.0,
    "shaping": False,
}
# Where steps are cheap and updates are not: fresh data, each sample used about once.
_QUICK = {
    "optimiser": "muon",
    "learning_rate_end": 0.0,
    "averaging": 0.03,
    "replay": None,
    "target_every": 0,
    "n_step": 8,
    "trace_decay": 0.8,
    "trace_decay_end": 0.8,
}
_FOR_ANY_ENV = _QUICK | {
    "steps": 150_000,
    "envs": 32,
    "update_every": 64,
    "hidden": 64,
    "learning_rate": 6e-4,
    "epsilon": 0.1,
    "persistence": 0.8,
    "replay": 2_048,
    "n_step": 32,
    "trace_decay": 0.9,
    "trace_decay_end": 0.9,
    "gap_widening": 0.5,
    "averaging": 0.05,
}
_FOR_A_MISSION: dict[str, Any] = _FOR_ANY_ENV | {
    "steps": 2_000_000,
    "envs": 256,
    "update_every": 512,
    "batch": 512,
    "hidden": 128,
    "replay": None,
    "learning_rate": 1e-3,
    "gamma": 0.98,
    "epsilon": 0.6,
    "epsilon_end": 0.1,
    "persistence": 0.7,
    "n_step": 16,
    "exploring_starts": 0.5,
}
_PLAIN = _QUICK | {
    "envs": 1_024,
    "batch": 512,
    "gamma": 0.999,
    "trace_decay_end": 0.65,
    "epsilon_end": 0.005,
    "reward_scale": 0.5,
}
_LOOKING_AHEAD = {
    "reward_scale": 0.2,
    "epsilon": 0.3,
    "head_share": 0.3,
    # A shorter run copies and explores at the pace of this many steps. If it hurries, values sink
    # before any runner has finished, and the policy dithers.
    "paced_for": 300_000,
}
# Gaps and stairs take several jumps in a row, which single random actions seldom find.
_EXPLORING = {"epsilon": 0.6, "persistence": 0.5}


def _for_mission(kind: WorldKind[World]) -> dict[str, Any]:
    rewards = kind.stated_rewards
    recipe: dict[str, Any] = {"reward_scale": 2 / float(abs(rewards).max(initial=0) or 2)}
    if (best := float(rewards.max(initial=0))) > 0:
        # It must dare to risk a fall, and yet find even a third of this worse than never ending.
        dawdling = float(np.median(_trial(kind)[0])) / (1 - _FOR_A_MISSION["gamma"])
        recipe["worst_reward"] = -best / 10 - 3 * dawdling
    # Each env then has a layout of its own, which takes Python to make and to step.
    return recipe | (
        {"steps": 600_000, "envs": 64, "update_every": 256, "layout_reuse": 16}
        if kind.sampled_layouts
        else {}
    )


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
    factory, network = Factory(course), given.get("network", "plain")
    rules, shaping = factory.rules, given.get("shaping", True)
    only_walks = not course.jumps and rules.period == 1
    varies = course.generated and "layout" not in given
    if network == "plain" and _has_standard_planes(course):
        recipe = _for_plain_network(factory, shaping, varies, only_walks)
    else:
        # The look-ahead finds a walk's cost. All else is left to the head, and to exploring.
        slow = _EXPLORING | {"reward_scale": 0.1, "learning_rate_end": 2e-5}
        recipe = dict(_LOOKING_AHEAD if only_walks and network == "lookahead" else slow)
        recipe["steps"] = 150_000 if not varies else 300_000 if only_walks else 1_500_000
    # Shaped, what is left to learn is the cost of single steps; otherwise it is the large rewards.
    scale = recipe["reward_scale"] / abs(course.command_reward or inf) if shaping else 0
    largest = abs(np.append(rules.blocks["reward"], rules.checkpoints.each["reward"])).max()
    return recipe | {"shaping": shaping, "reward_scale": scale or 10 / float(largest or 10)}


def _for_plain_network(
    factory: Factory, shaping: bool, varies: bool, only_walks: bool
) -> dict[str, Any]:
    course, moving, deadly = factory.course, factory.rules.period > 1, factory.can_fail
    recipe: dict[str, Any] = _PLAIN | ({"epsilon": 0.3} if only_walks else _EXPLORING)
    recipe["steps"] = 2_700_000 if only_walks else 3_300_000
    if deadly:
        recipe["steps"] = 4_200_000 if moving else 6_500_000
    if course.goes_north:  # A way that turns back must be found against the pull of shaping.
        recipe |= {"epsilon": 0.8, "epsilon_end": 0.1, "persistence": 0.7}
        recipe["steps"] = max(recipe["steps"], 4_200_000)
    if not varies:
        recipe["steps"] = 1_000_000
    if moving:  # Short episodes would spend most of their time drawing layouts.
        recipe["layout_reuse"] = 32 if deadly else 8
    symmetric = not factory.rules.belts and all(one.type != "drawn" for one in course.section)
    recipe["mirror"] = varies and symmetric and course.mirrored_actions is not None
    if not shaping:
        return recipe | {"gamma": _COMMON["gamma"]}
    if deadly and (cost := abs(course.command_reward)):
        # A death would drown the cost of a step, and standing still would seem best. The smaller
        # scale keeps it where the Huber loss is a square, so that a small risk still counts.
        recipe |= {"worst_reward": -60 * cost, "progress_bonus": 2 * cost, "reward_scale": 0.1}
    elif not only_walks:  # Here a long view and short returns lose least.
        recipe |= {
            "row_discount_end": 0.97,
            "trace_decay_end": 0.3,
            "epsilon_end": max(recipe["epsilon_end"], 0.03),
        }
    return {"row_discount": 0.88, "row_discount_end": 0.94} | recipe
