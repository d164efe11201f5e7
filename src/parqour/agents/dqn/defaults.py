"""The DQN's two recipes, and the budget and the scale of rewards that a world gives them."""

from typing import Any

import numpy as np

from parqour.agents.dqn.courses import TOGETHER
from parqour.agents.dqn.settings import CLASSIC, DqnSettings
from parqour.agents.settings import BUDGETS, Values, schedule_for
from parqour.envs.base import BatchEnv
from parqour.errors import InputError
from parqour.mdp.mdp import masked_argmax
from parqour.worlds.course.aids import step_cost
from parqour.worlds.course.schema import Course, as_course
from parqour.worlds.kind import WorldKind
from parqour.worlds.mission.schema import Mission
from parqour.worlds.registry import build_world, kind_of

FOR_COURSES: dict[str, Any] = {
    "envs": 1_024,
    "update_every": 1_024,
    "batch": 384,
    "hidden": 192,
    "learning_rate": 2e-3,
    "gamma": 0.997,
    "epsilon": 0.2,
    "epsilon_end": 0.03,
    "persistence": 0.0,
    "n_step": 4,
    "trace_decay": 0.35,
    "duelling": False,
    "gap_widening": 0.0,
    "persistence_end": 0.0,
    "shaping": True,
    "exploring_starts": 0.5,
}
FOR_OTHER_ENVS: dict[str, Any] = {
    "envs": 32,
    "update_every": 64,
    "batch": 128,
    "hidden": 128,
    "learning_rate": 6e-4,
    "gamma": 0.99,
    "epsilon": 0.5,
    "epsilon_end": 0.03,
    "persistence": 0.95,
    "n_step": 32,
    "trace_decay": 0.9,
    "duelling": True,
    "gap_widening": 0.5,
    "persistence_end": 0.0,
    "shaping": False,
    "exploring_starts": 0.0,
    "visits": False,
    "steps": 500_000,
}
# A mission's steps are compiled, so it takes more at a time. Its keys must be held to get anywhere.
IN_A_MISSION: dict[str, Any] = {
    "envs": 256,
    "update_every": 256,
    "batch": 256,
    "persistence": 0.8,
    "persistence_end": 0.8,
    "exploring_starts": 0.5,
    "visits": True,
    "steps": 3_500_000,
}
MAX_PICTURE_CELLS = 40_000
MOST_STEPS_TOGETHER = 8_000_000  # On several courses, whose own budgets add up.
TRIAL_STEPS = 200
FEWEST_UPDATES = 600  # A short run takes fewer steps for each, to get so many.
# A value travels back one step each time that the memory is renewed, so the memory is short.
REPLAY_UPDATES, MOST_REPLAY = 64, 16_384
FEWEST_KEPT = 16  # Steps of each env, so that a return can span several.
TARGET_UPDATES = 50


def seen_from_runner(kind: WorldKind) -> Course | None:
    """Return the course, if its observation is planes that follow the runner."""
    course = kind.world if isinstance(kind.world, Course) else None
    return course if course and course.observation == "planes" and not course.view.whole else None


def observed(kind: WorldKind, settings: DqnSettings) -> WorldKind:
    """Return the world as the learner sees it."""
    return kind.encoding.with_visits() if settings.visits else kind


def dqn_defaults(kind: WorldKind, given: Values) -> Values:
    defaults = _recipe(kind, given)
    _check_effects(kind, defaults, given)
    if others := [kind_of(build_world(keys)) for keys in given.get("other_courses", ())]:
        _check_together([kind, *others], given)
        steps = defaults["steps"] + sum(_recipe(other, given)["steps"] for other in others)
        defaults["steps"] = min(steps, MOST_STEPS_TOGETHER)
    shaping = given.get("shaping", defaults["shaping"])
    defaults["loss"] = "relative" if shaping else "huber"
    defaults["reward_scale"] = given.get("reward_scale") or _reward_scale(kind, shaping)
    defaults["learning_rate_end"] = given.get("learning_rate", 0.0)
    if given.get("network") == "own":
        defaults["visits"] = False
    if given.get("runners", 1) > 1:
        defaults["exploring_starts"] = 0.0
    if "persistence" in given:
        defaults["persistence_end"] = given["persistence"]
    steps = given.get("steps", defaults["steps"])
    if episodes := given.get("episodes", 0):
        del defaults["steps"]
        steps = given.get("steps", min(steps, 40 * episodes))
    defaults |= _sizes(defaults, given, steps, episodes)
    start, end = (given.get(name, defaults[name]) for name in ("epsilon", "epsilon_end"))
    # Epsilon reaches its end after half of the run.
    decay = min(1.0, max(end, 1e-3) / max(start, 1e-3)) ** (2 / steps)
    epsilon = {"epsilon": start, "epsilon_end": end, "epsilon_decay": decay}
    defaults["gamma"] = min(kind.world.gamma, defaults["gamma"])
    timing = {"schedule_steps": steps, "warmup": min(1000, steps // 10)}
    return timing | defaults | schedule_for(given, "epsilon", epsilon)


def _recipe(kind: WorldKind, given: Values) -> dict[str, Any]:
    """Return a world's recipe, with steps that suit its size and what one costs to simulate."""
    if isinstance(course := kind.world, Course):
        steps = int(np.clip(180 * kind.time_limit**1.5 * len(course.actions), 1_200_000, 4_000_000))
        is_one_layout = not course.generated or "layout" in given
        steps //= 8 if course.observation == "pixels" else 3 if is_one_layout else 1
        visits = seen_from_runner(kind) is not None
        return FOR_COURSES | {"steps": steps, "visits": visits, "stop_at": None}
    if kind.has_mdp:
        steps = min(100_000 + 500 * kind.mdp().states, 1_000_000)
        return FOR_OTHER_ENVS | {"steps": steps, "stop_at": None}
    stop_at = None if BUDGETS & given.keys() else kind.reward_threshold
    changes = IN_A_MISSION if isinstance(kind.world, Mission) else {}
    return FOR_OTHER_ENVS | changes | {"stop_at": stop_at}


def _sizes(recipe: Values, given: Values, steps: int, episodes: int) -> dict[str, Any]:
    """Return the envs, which are fewer in a short run, and the sizes that follow from them."""
    runners = given.get("runners", 1)
    envs = min(recipe["envs"], max(64, steps // FEWEST_UPDATES), max(1, steps // 100))
    envs = -(-min(envs, episodes or steps) // runners) * runners
    envs = max(envs, 1 + len(given.get("other_courses", ())))
    every = given.get(
        "update_every", min(recipe["update_every"], max(envs, steps // FEWEST_UPDATES))
    )
    target_every = given.get("target_every", TARGET_UPDATES * every if given.get("double") else 0)
    return {
        "envs": envs,
        "update_every": every,
        "batch": int(np.clip(every, 128, recipe["batch"])),
        "replay": max(
            min(REPLAY_UPDATES * every, MOST_REPLAY), FEWEST_KEPT * given.get("envs", envs)
        ),
        "target_every": target_every,
        "double": target_every > 0,
    }


def _reward_scale(kind: WorldKind, shaping: bool) -> float:
    """Bring returns to a few units, by the rewards that the world states or random steps meet."""
    if shaping:
        return 0.05 / step_cost(as_course(kind.world, "train"))
    random, sizes, starts = np.random.default_rng(0), np.zeros(TRIAL_STEPS), [0]
    with BatchEnv(kind.slots(1)) as env:
        info = env.reset(seed=0)[1]
        for step in range(TRIAL_STEPS):
            choices = random.random((1, int(kind.encoding.learner_spaces[1].n)))
            _, reward, *ends, info = env.step(masked_argmax(choices, info.get("action_mask")))
            sizes[step] = np.nan_to_num(abs(reward[0]), posinf=0)
            starts += [step + 1] * bool(np.any(ends))
    # A trained policy's episodes may be longer than random ones.
    horizon = min(50, kind.time_limit, 3 * np.diff([*starts, TRIAL_STEPS]).max())
    largest = max(sizes.max(), abs(kind.stated_rewards).max(initial=0))
    return 1 / float(max(horizon * np.median(sizes), largest) or 1)


def _check_together(kinds: list[WorldKind], given: Values) -> None:
    names = [as_course(kind.world, TOGETHER).name for kind in kinds]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two courses are named {twice[0]!r}. Give each a `name` of its own.")
    if given.get("runners", 1) > 1:
        raise InputError("runners: races are on one course. Leave it out.")
    if given.get("envs", len(kinds)) < len(kinds):
        raise InputError(f"envs: {len(kinds)} courses need at least as many.")


def _check_effects(kind: WorldKind, recipe: Values, given: Values) -> None:
    """Refuse a setting that would do nothing here."""
    preset = CLASSIC if "preset" in given else {}
    named = {key: value for key, value in given.items() if (key, value) not in preset.items()}
    course = as_course(kind.world, "train") if recipe["shaping"] else None
    own, asked = given.get("network") == "own", {key for key, value in named.items() if value}
    needs = {
        "retired": (False, "a run that an older release stored"),
        "shaping": (course, "a course"),
        "runners": (course or given.get("runners") == 1, "a course"),
        "visits": (
            course.observation == "planes" if course else recipe["visits"],
            "a course that is seen as planes, or a mission that has no MDP",
        ),
        "exploring_starts": (recipe["exploring_starts"], "a course, or a mission that has no MDP"),
        "hidden": (not own, "the built-in network"),
        "duelling": (not own, "the built-in network"),
        "double": (given.get("target_every") != 0, "a target network: a target_every above 0"),
        "trace_decay": (given.get("n_step") != 1, "an n_step above 1"),
        "persistence": (given.get("epsilon") != 0, "an epsilon above 0"),
        "persistence_end": (given.get("epsilon") != 0, "an epsilon above 0"),
    }
    for name, (met, what) in needs.items():
        if name in asked and not met:
            raise InputError(f"{name} needs {what}. Leave it out.")
    if (planes := kind.encoding.map_planes()) is not None and planes[
        ..., 0
    ].size > MAX_PICTURE_CELLS:
        raise InputError(
            f"the DQN draws the whole map for each state, so its limit is {MAX_PICTURE_CELLS:,} "
            "cells. Use --agent q."
        )
