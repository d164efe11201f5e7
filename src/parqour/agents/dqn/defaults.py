"""DQN settings chosen from a world's size and its stated rewards."""

from typing import Any

from parqour.agents.settings import DqnSettings, schedule_for
from parqour.errors import InputError
from parqour.sim.layouts.factory import Factory
from parqour.worlds.course import Course
from parqour.worlds.reading import World


def dqn_defaults(world: World, given: DqnSettings) -> dict[str, Any]:
    """Return values for the settings that `given` does not name."""
    named = given.model_fields_set
    if isinstance(world, Course):
        defaults = _for_course(world, given)
    else:
        if given.network == "lookahead" or given.shaping:
            raise InputError("the lookahead network and shaping need a course. Leave them out.")
        largest = max(abs(world.reward_of(cell)) for cell in world.cells.values())
        cells = world.shape[0] * world.shape[1]
        defaults = {"steps": min(200_000 + 500 * cells, 1_000_000), "update_every": 64}
        defaults |= {"reward_scale": 10 / (largest or 10), "learning_rate": 1e-3}

    steps = given.steps or defaults["steps"]
    if given.episodes:
        del defaults["steps"]
        steps = given.steps or min(steps, 40 * given.episodes)
    if steps < 100 * given.envs and "envs" not in named:
        defaults["envs"] = defaults["update_every"] = max(1, steps // 100)
    # Epsilon reaches its end after a fifth of the run.
    start = given.epsilon if "epsilon" in named else 1.0
    end = given.epsilon_end if "epsilon_end" in named else 0.02
    decay = min(1.0, max(end, 1e-3) / max(start, 1e-3)) ** (5 / steps)
    epsilon = {"epsilon": start, "epsilon_end": end, "epsilon_decay": decay}
    if "learning_rate" in named:
        defaults["learning_rate_end"] = given.learning_rate
    return (
        {"gamma": min(world.gamma, 0.99), "schedule_steps": steps, "warmup": min(2000, steps // 10)}
        | defaults
        | schedule_for(given, "epsilon", epsilon)
    )


def _for_course(course: Course, given: DqnSettings) -> dict[str, Any]:
    rules = Factory(course).rules
    shaping = given.shaping or "shaping" not in given.model_fields_set
    largest = max(abs(rules.blocks["reward"]).max(), abs(rules.checkpoints["reward"]).max(initial=0))
    # Shaped, what is left to learn is the cost of single steps; otherwise it is the prizes.
    unit = 10 * abs(course.command_reward) if shaping else 0
    return {
        "network": "lookahead",
        "shaping": shaping,
        "reward_scale": 1 / (unit or float(largest) / 10 or 1),
        "steps": 1_500_000 if course.generated and given.layout is None else 200_000,
    }
