"""Whether a function is a fixed map of the observation, as an exact grade needs."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np

from parqour.arrays import Bools, Ints
from parqour.episodes.gym import Player
from parqour.episodes.policy import NOT_FIXED, Asker, NotExactError
from parqour.worlds.spaces import Batchable, stack_masks

CALLS = 600  # A coin that is tossed once a call, with a chance of 1%, is missed 1 time in 100,000.
ANSWERS = 10_000  # And so is one that is tossed for each observation, with a chance of 0.1%.
BATCH = 250


def check_fixed(player: Player, layouts: Sequence[int]) -> None:
    """Play real episodes, and then ask about their observations again, in another order."""
    ask, log = player.ask, list[tuple[object, Bools | None, int]]()

    def recording(batch: Batchable, masks: Bools | None) -> Ints:
        actions = ask(batch, masks)
        log.append((deepcopy(batch[0]), masks, int(actions[0])))
        return actions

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


def _agrees(ask: Asker, entries: Sequence[tuple[object, Bools | None, int]]) -> bool:
    observations, masks, actions = zip(*entries, strict=True)
    return np.array_equal(
        ask(observations, stack_masks([m if m is None else m[0] for m in masks])), actions
    )
