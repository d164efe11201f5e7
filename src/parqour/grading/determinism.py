"""Whether a function is a fixed map of the observation, as an exact grade needs."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np

from parqour._util.arrays import Bools
from parqour.envs.player import Player
from parqour.envs.policy import NOT_FIXED, MaskedPolicy, NotExactError, PolicyOutput, alike
from parqour.envs.spaces import Batchable, stack_masks

CALLS = 600  # A coin that is tossed once a call, with a chance of 1%, is missed 1 time in 100,000.
ANSWERS = 10_000  # And so is one that is tossed for each observation, with a chance of 0.1%.
BATCH = 250
Asked = tuple[object, Bools | None, PolicyOutput]  # An observation, its mask and the answer.


def check_fixed(player: Player, layouts: Sequence[int]) -> None:
    """Play real episodes, and then ask about their observations again, in another order."""
    ask, log = player.ask, list[Asked]()

    def recording(batch: Batchable, masks: Bools | None) -> PolicyOutput:
        answers = ask(batch, masks)
        log.append((deepcopy(batch[0]), masks, answers[0]))
        return answers

    player.ask = recording
    try:
        for _ in player.play(range(CALLS), layouts):
            if len(log) >= CALLS:
                break
    finally:
        player.ask = ask
    random = np.random.default_rng(0)
    # As many calls again, so that a policy which counts its steps is left where an episode starts.
    if not all([_agrees(ask, [log[index]]) for index in random.permutation(len(log))]):  # noqa: C419
        raise NotExactError(NOT_FIXED)
    for indices in random.integers(len(log), size=(ANSWERS // BATCH, BATCH)):
        if not _agrees(ask, [log[index] for index in indices]):
            raise NotExactError(NOT_FIXED)


def _agrees(ask: MaskedPolicy, entries: Sequence[Asked]) -> bool:
    observations, masks, answers = zip(*entries, strict=True)
    stacked = stack_masks([mask if mask is None else mask[0] for mask in masks])
    return alike(ask(observations, stacked), np.array(answers))
