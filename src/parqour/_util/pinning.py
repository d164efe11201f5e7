"""Handing many arrays to a kernel at the cost of one.

Numba works out the type of each array in a tuple, and unpacks it, at every call. That takes longer
than a step of one env. A pin holds them already unpacked, and its dtype's name says their type.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from hashlib import sha256
from typing import Any, TypeAlias

import numba
import numpy as np
from numba.extending import intrinsic

from parqour._util.compiled import kernel

Pin: TypeAlias = np.ndarray
_TYPES: dict[str, Any] = {}
_DTYPES: dict[object, np.dtype] = {}


class Pinning(ABC):
    """An object whose `pin` is made again whenever it is copied or an attribute is set."""

    @abstractmethod
    def pinned(self) -> tuple[Any, ...]:
        """Return what `unpin` gives a kernel. The object must keep each of its arrays alive."""

    @cached_property
    def pin(self) -> Pin:
        if (outline := _outline(values := self.pinned())) not in _DTYPES:
            kind = numba.typeof(values)
            name = sha256(str(kind).encode()).hexdigest()[:16]
            _TYPES[name] = kind
            _DTYPES[outline] = np.dtype([(name, np.int64, (_bytes_of(values) // 8 + 1,))])
        _fill(pin := np.zeros(1, _DTYPES[outline]), values)
        return pin

    def __setattr__(self, name: str, value: object) -> None:
        vars(self).pop("pin", None)
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "pin"}


def _outline(value: object) -> object:
    """Return all that Numba's type depends on, far sooner than it does."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.c_contiguous, value.flags.writeable
    return (type(value), *map(_outline, value)) if isinstance(value, tuple) else type(value)


def _place(context: Any, builder: Any, kind: Any, pin: Any) -> Any:
    data = context.make_array(kind)(context, builder, pin).data
    return builder.bitcast(data, context.get_value_type(_held_in(kind)).as_pointer())


def _held_in(kind: Any) -> Any:
    return _TYPES[next(iter(kind.dtype.fields))]


@intrinsic
def unpin(typing: Any, pin: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, given: Any) -> Any:
        return builder.load(_place(context, builder, pin, given[0]))

    return _held_in(pin)(pin), generate


@intrinsic
def _store(typing: Any, pin: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, given: Any) -> Any:
        builder.store(given[1], _place(context, builder, pin, given[0]))

    return numba.void(pin, values), generate


@kernel
def _fill(pin: Pin, values: tuple[Any, ...]) -> None:
    _store(pin, values)


@intrinsic
def _size_of(typing: Any, values: Any) -> Any:
    def generate(context: Any, *_: Any) -> Any:
        size = context.get_abi_sizeof(context.get_value_type(values))
        return context.get_constant(numba.int64, size)

    return numba.int64(values), generate


@kernel
def _bytes_of(values: tuple[Any, ...]) -> int:
    return _size_of(values)
