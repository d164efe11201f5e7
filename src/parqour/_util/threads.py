"""Sharing a compiled loop among the cores. Kernels let go of the interpreter, so threads do."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
MOST_AHEAD = 12
_busy = threading.local()


@cache
def _cores() -> int:
    import joblib

    return joblib.cpu_count()


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """A forked child has none of its parent's threads, so each process gets its own."""
    return ThreadPoolExecutor(_cores(), initializer=lambda: setattr(_busy, "helping", True))


def _free_cores() -> int:
    """A helper that waited for other helpers could wait for ever."""
    return 1 if getattr(_busy, "helping", False) else _cores()


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `work` of each item, in order. Each should take a millisecond or more.

    Only a few are worked ahead, so that large results do not pile up.
    """
    if _free_cores() == 1:
        yield from map(work, items)
        return
    pending: deque[Future[Result]] = deque()
    for item in items:
        pending.append(_helpers(os.getpid()).submit(work, item))
        if len(pending) > min(2 * _cores(), MOST_AHEAD):
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def in_parts(work: Callable[[slice], None], count: int, least: int) -> None:
    """Call `work` on slices of range(count), at once if each can have `least` items."""
    if count < 2 * least:
        work(slice(0, count))
        return
    parts = min(count // least, _free_cores())
    slices = [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]
    others = [_helpers(os.getpid()).submit(work, part) for part in slices[1:]]
    work(slices[0])
    for other in others:
        other.result()
