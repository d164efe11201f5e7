"""Sharing a compiled loop among the cores. Kernels let go of the interpreter, so threads do."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache


@cache
def _cores() -> int:
    import joblib

    return joblib.cpu_count()


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """A forked child has none of its parent's threads, so each process gets its own."""
    return ThreadPoolExecutor(_cores())


def in_parts(work: Callable[[slice], None], count: int, least: int) -> None:
    """Call `work` on slices of range(count), at once if each can have `least` items."""
    parts = 1 if count < 2 * least else min(count // least, _cores())
    slices = [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]
    others = [_helpers(os.getpid()).submit(work, part) for part in slices[1:]]
    work(slices[0])
    for other in others:
        other.result()
