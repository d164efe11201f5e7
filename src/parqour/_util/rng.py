"""Our own integer generator (SplitMix64), so that a number means the same on every machine."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from parqour._util.compiled import inlined, kernel

_STRIDE = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


@inlined
def _scramble(bits: np.uint64) -> np.uint64:
    bits = (bits ^ bits >> np.uint64(30)) * _FIRST
    bits = (bits ^ bits >> np.uint64(27)) * _SECOND
    return bits ^ bits >> np.uint64(31)


@inlined
def mixed(hashed: int, number: int) -> Any:
    """Return a 64-bit hash of the numbers so far and one more."""
    return np.int64(_scramble((_scramble(np.uint64(hashed)) ^ np.uint64(number)) + _STRIDE))


@inlined
def roll(state: np.ndarray) -> float:
    """Advance `state`, uint64 [1], and return a number in [0, 1) with 53 random bits."""
    state[0] += _STRIDE
    return np.int64(_scramble(state[0]) >> np.uint64(11)) * 2.0**-53


@inlined
def normal(state: np.ndarray) -> float:
    """Return a draw from N(0, 1), by Box and Muller's transform."""
    return math.sqrt(-2 * math.log(1 - roll(state))) * math.cos(2 * math.pi * roll(state))


@kernel
def _absorb(states: np.ndarray, keys: np.ndarray) -> None:
    for index in range(len(states)):
        states[index] = _scramble((states[index] ^ np.uint64(keys[index])) + _STRIDE)


@kernel
def _fill(states: np.ndarray, out: np.ndarray) -> None:
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            out[row, column] = roll(states[row : row + 1])


def seeded(*keys: np.ndarray | int) -> np.ndarray:
    """Return a generator's state for each element of `keys`, broadcast together."""
    columns = np.broadcast_arrays(*map(np.atleast_1d, keys))
    states = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        _absorb(states, np.array(column, np.int64))
    return states


class Rng:
    """One stream of random numbers for each of several layouts. Draws are [layouts, *shape]."""

    def __init__(self, *keys: np.ndarray | int) -> None:
        self._states = seeded(*keys)

    def _uniform(self, shape: tuple[int, ...]) -> np.ndarray:
        out = np.empty((len(self._states), math.prod(shape)))
        _fill(self._states, out)
        return out.reshape(len(out), *shape)

    def chance(self, probability: float, *shape: int) -> np.ndarray:
        return self._uniform(shape) < probability

    def shuffled(self, *shape: int) -> np.ndarray:
        """Return the numbers below `shape[-1]`, in a random order along the last axis."""
        return self._uniform(shape).argsort(kind="stable")

    def weighted(self, weights: Sequence[float], *shape: int) -> np.ndarray:
        """Return places in `weights`, each with a chance in proportion to its weight."""
        bounds = np.cumsum(weights)
        return bounds[:-1].searchsorted(self._uniform(shape) * bounds[-1], side="right")

    def below(self, limit: int, *shape: int) -> np.ndarray:
        return (self._uniform(shape) * limit).astype(np.int64)
