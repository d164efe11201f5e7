"""What the benchmarks share. Each side is measured in turn within a seed, and compared by ratio."""

import os
import time
from contextlib import contextmanager

import numpy as np

SEEDS = range(3)


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def spread(values, form=",.3g"):
    """Return the median, then the lowest and the highest."""
    low, middle, high = (
        format(value, form) for value in np.quantile(values, (0, 0.5, 1), method="nearest")
    )
    return f"{middle} ({low} to {high})"


def report(label, values, unit="", form=",.3g"):
    print(f"{label:<58}{spread(values, form)} {unit}", flush=True)


@contextmanager
def one_core():
    """Pin this process to one core, where the system can."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
