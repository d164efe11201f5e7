"""Telling two readings of an agent apart by how they play, on layouts that are never graded."""

import sys
from contextlib import ExitStack
from copy import deepcopy

import numpy as np

from parqour._util.arrays import Floats
from parqour._util.entropy import seeded_entropy
from parqour._util.intervals import interval_of
from parqour.envs.answers import ambiguous
from parqour.envs.layouts import VALIDATION
from parqour.envs.policy import Adapter, PolicyOutput, alike
from parqour.errors import InputError
from parqour.worlds.kind import WorldKind

EPISODES, EPISODES_FOR_RESET, MOST_STEPS = 30, 8, 500


def _played(kind: WorldKind, policy: Adapter, episodes: int, together: int = 1) -> Floats:
    """Return [episodes, 2]: scores and steps. Each trial has the same luck."""
    with ExitStack() as stack:
        stack.enter_context(seeded_entropy(0))
        if torch := sys.modules.get("torch"):
            stack.enter_context(torch.random.fork_rng(devices=[]))
            torch.default_generator.manual_seed(0)
        player = stack.enter_context(kind.play.player(policy, together))
        player.limit, seeds = min(player.limit, MOST_STEPS), VALIDATION[:episodes]
        return np.array([one[:2] for one in player.play(seeds, kind.layouts.several(seeds) or ())])


def _is_far_better(one: Floats, other: Floats) -> bool:
    gain = interval_of(one[:, 0] - other[:, 0])
    return gain is not None and gain[0] > 0


def better_scale(kind: WorldKind, policies: dict[int, Adapter]) -> int:
    """Some networks divide by 255 themselves, and only playing shows which."""
    small, large = (
        _played(kind, deepcopy(one), EPISODES, 1 if one.has_memory else EPISODES)
        for one in (policies[1], policies[255])
    )
    if np.array_equal(small, large) or _is_far_better(small, large):
        return 1
    if _is_far_better(large, small):
        return 255
    raise ambiguous(
        "it acts differently on floats from 0 to 1 and on floats from 0 to 255, and plays about as "
        "well on both",
        "scale=1",
        "scale=255",
    )


def resets_each_episode(kind: WorldKind, policy: Adapter) -> bool:
    """Whether its `reset()` begins an episode. Some agents' wipes all that they have learned."""

    def played(first: bool, each: bool) -> Floats:
        trial = deepcopy(policy)
        if first:
            trial.reset()
        trial.reset_with = trial.reset_with if each else None
        return _played(kind, trial, EPISODES_FOR_RESET)

    try:
        never = played(first=False, each=False)
    except Exception:  # It cannot act until it has been reset.
        return True
    try:
        always = played(first=False, each=True)
    except Exception:  # Its reset() takes arguments, or leaves it unable to act.
        return False
    if np.array_equal(never, always):
        return True
    once = played(first=True, each=False)
    if np.array_equal(once, always):  # It has no memory to clear, and yet is changed.
        return False
    if _is_far_better(never, always) and not np.array_equal(never[1:], once[1:]):
        raise ambiguous(
            "it has memory, but plays far worse after its reset(), which may wipe what it learned",
            "reset=True",
            "reset=False",
        )
    return True


def act_alike(kind: WorldKind, forward: Adapter, method: Adapter) -> bool:
    """Whether a module's own way of acting, if it works, is what its outputs are read as."""

    def answers(policy: Adapter) -> PolicyOutput:
        policy.reset()
        return policy.answer(sample.observations, sample.masks)

    sample, forward, method = kind.play.sample, deepcopy(forward), deepcopy(method)
    try:
        theirs, again = answers(method), answers(method)
    except InputError:
        return True
    ours = answers(forward)
    if ours.ndim == theirs.ndim:
        return alike(ours, theirs)
    chances, chosen = (ours, theirs) if ours.ndim == 2 else (theirs, ours)
    draws = ours.ndim == 2 and not alike(theirs, again)
    return draws or alike(chances, np.eye(forward.actions)[chosen.astype(int)])
