"""An env's own observations as learners need them: as arrays, or numbered."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray

from parqour._util.arrays import Bools, Ints

_ARRAYS = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)
Batchable: TypeAlias = Sequence[Any] | NDArray[np.generic]
MAX_STATES = 2_000_000
MASKS = "action_masks"  # The method of an env that sb3-contrib asks.


def _leaves(space: Space, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Space]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _leaves(part, (*path, key))
    else:
        yield path, space


def _range(space: Space) -> tuple[Ints, Ints] | None:
    """Return the lowest value and the number of values of each element, if they are whole."""
    if isinstance(space, spaces.Discrete):
        return np.ravel(space.start), np.ravel(space.n)
    if isinstance(space, spaces.MultiDiscrete):
        return space.start.ravel(), space.nvec.ravel()
    if isinstance(space, spaces.MultiBinary):
        return np.zeros(math.prod(space.shape), int), np.full(math.prod(space.shape), 2)
    if isinstance(space, spaces.Box) and np.dtype(space.dtype).kind in "iub" and space.is_bounded():
        low, high = (np.ravel(bound).astype(object) for bound in (space.low, space.high))
        return low, high - low + 1
    return None


class Observations:
    """The numeric parts of a space. Text beside them, such as MiniGrid's mission, is left out."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self._parts = [
            (path, part)
            for path, part in _leaves(space)
            if isinstance(part, (*_ARRAYS, spaces.OneOf))
        ]
        self._as_is = isinstance(space, spaces.Box | spaces.Discrete)
        ranges = [_range(part) for _, part in self._parts if math.prod(part.shape or ()) <= 64]
        whole = [one for one in ranges if one is not None]
        self._lowest: list[int] = [low for lows, _ in whole for low in lows.tolist()]
        self.shape: tuple[int, ...] = tuple(n for _, counts in whole for n in counts.tolist())
        few = len(whole) == len(self._parts) and len(self.shape) <= 64
        # How many observations there are, if a table can have a row for each.
        self.count = math.prod(self.shape) if few and math.prod(self.shape) <= MAX_STATES else None

    @property
    def usable(self) -> bool:
        return bool(self._parts)

    @property
    def array_space(self) -> Space:
        """The space of `as_array`: a Box or a Discrete as it is, and anything else flattened."""
        parts = spaces.Tuple(part for _, part in self._parts)
        return self.space if self._as_is else spaces.flatten_space(parts)

    def as_array(self, observation: Any) -> Any:
        if self._as_is:
            return observation
        parts = [spaces.flatten(part, _at(observation, path)) for path, part in self._parts]
        return np.concatenate(parts)  # type: ignore[arg-type]

    def number(self, observation: Any) -> int:
        """Return its index among all `count`, with the last element changing fastest."""
        values, number = list[Any](), 0
        for path, part in self._parts:
            value = _at(observation, path)
            values += np.ravel(value).tolist() if part.shape else [value]
        for value, lowest, size in zip(values, self._lowest, self.shape, strict=True):
            if not 0 <= int(value) - lowest < size or value != int(value):
                raise ValueError(f"{observation!r:.80} is not in {self.space!s:.120}")
            number = number * size + int(value) - lowest
        return number

    def batch(self, observations: Batchable) -> Batchable:
        """Stack arrays and numbers. Tuples and dictionaries stay as they are, in a list."""
        return np.asarray(observations) if isinstance(self.space, _ARRAYS) else list(observations)


def _at(observation: Any, path: tuple[Any, ...]) -> Any:
    for key in path:
        observation = observation[key]
    return observation


def mask_in(info: dict[str, Any]) -> Bools | None:
    """Return bool [actions]: those that `info["action_mask"]` permits, unless it permits none."""
    mask = info.get("action_mask")
    return None if mask is None or not np.any(mask) else np.asarray(mask, bool)


def random_action(actions: int, mask: Bools | None, random: np.random.Generator) -> int:
    return int(random.integers(actions) if mask is None else random.choice(np.flatnonzero(mask)))


def stack_masks(masks: Sequence[Bools | None]) -> Bools | None:
    """Return bool [envs, actions], or None if no env has a mask."""
    if (known := next((mask for mask in masks if mask is not None), None)) is None:
        return None
    return np.array([np.ones_like(known) if mask is None else mask for mask in masks])
