"""Whether a function is a fixed map of the observation, as an exact grade needs."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from parqour.runs.episodes import Asker, Player
from parqour.worlds.spaces import stack_masks

CALLS = 600  # A coin that is tossed once a call, with a chance of 1%, is missed 1 time in 100,000.
ANSWERS = 10_000  # And so is one that is tossed for each observation, with a chance of 0.1%.
BATCH = 250


class NotFixedError(Exception):
    """The policy gave two answers for one observation."""


def check_fixed(player: Player, layouts: Sequence[int]) -> None:
    """Play real episodes, and then ask about their observations again, in another order."""
    ask, log = player.ask, list[tuple[Any, np.ndarray | None, int]]()

    def recording(batch: Sequence[Any], masks: np.ndarray | None) -> np.ndarray:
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
        raise NotFixedError
    for indices in random.integers(len(log), size=(ANSWERS // BATCH, BATCH)):
        if not _agrees(ask, [log[index] for index in indices]):
            raise NotFixedError


def _agrees(ask: Asker, entries: Sequence[tuple[Any, np.ndarray | None, int]]) -> bool:
    observations, masks, actions = zip(*entries, strict=True)
    return np.array_equal(
        ask(observations, stack_masks([m if m is None else m[0] for m in masks])), actions
    )


def asked_repeatedly(ask: Asker, times: int) -> Asker:
    """Catch chance that shows only in rare states, such as ties that are broken at random."""

    def checked(batch: Sequence[Any], masks: np.ndarray | None) -> np.ndarray:
        first = ask(batch, masks)
        if any(not np.array_equal(first, ask(batch, masks)) for _ in range(times - 1)):
            raise NotFixedError
        return first

    return checked
