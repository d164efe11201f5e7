"""Scoring a policy by playing it, in an env that has no table."""

from collections.abc import Sequence

import numpy as np

from parqour.envs.foreign import ForeignSlots
from parqour.runs.rollouts import Policy
from parqour.sim.batch import check_actions
from parqour.worlds.gym import GymWorld
from parqour.worlds.schema import RUNNING


def sample_episodes(
    world: GymWorld, policy: Policy, seeds: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the return and the length of an episode for each seed."""
    slots = ForeignSlots(world, len(seeds))
    going = np.arange(len(seeds))
    slots.start(going, {"seeds": seeds})
    returns, lengths = np.zeros((2, len(seeds)))
    for step in range(world.time_limit):
        actions = check_actions(policy(slots.observe(going)), len(going), slots.actions)
        rewards, endings = np.transpose([*map(slots.step_one, going.tolist(), actions.tolist())])
        returns[going] += world.gamma**step * rewards
        lengths[going] += 1
        if not len(going := going[endings == RUNNING]):
            break
    return returns, lengths
