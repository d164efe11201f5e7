"""Whether somebody else's env does the same twice."""

import numpy as np
from gymnasium import Env
from gymnasium.utils.env_checker import data_equivalence

from parqour.envs.spaces import mask_in, random_action
from parqour.errors import InputError
from parqour.worlds.gym.schema import GymWorld, for_each_env

STEPS = 200


@for_each_env
def follows_its_seed(world: GymWorld) -> bool:
    """Return whether `reset`'s seed decides an episode. Refuse an env whose copies differ."""
    with world.make() as env, world.make() as other:
        tables = [getattr(one.unwrapped, "P", None) for one in (env, other)]
        first, again, theirs = (_trace(world, one) for one in (env, env, other))
    repeats = data_equivalence(first, again, exact=True)
    alike = not repeats or data_equivalence(first, theirs, exact=True)
    if all(isinstance(table, dict) for table in tables):
        alike &= repr(tables[0]) == repr(tables[1])
    if not alike:
        raise InputError(
            "this env is different each time it is made, from a source of chance that cannot be "
            "seeded, so a policy would be graded on another map than it learned. Give it a fixed "
            "map or a seed with --set options.NAME=VALUE."
        )
    return repeats


def _trace(world: GymWorld, env: Env) -> list[object]:
    interface, seen, done = world.interface, [], True
    random = np.random.default_rng(0)
    for step in range(STEPS):
        if done:
            observation, info = env.reset(seed=step)
        action = random_action(interface.actions, mask_in(info), random)
        observation, reward, terminated, truncated, info = env.step(interface.first_action + action)
        seen += [np.array(interface.observations.as_array(observation)), float(reward)]
        done = terminated or truncated
    return seen
