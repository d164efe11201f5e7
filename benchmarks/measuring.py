"""What the benchmarks share. Each side is measured in turn within a seed, and compared by ratio."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from tempfile import TemporaryDirectory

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


def command_seconds(words, cold=False, source=None):
    """Time `parqour` in an empty folder: `cold` with nothing compiled, or from another `source`."""
    with TemporaryDirectory() as scratch:
        changes = {"NUMBA_CACHE_DIR": scratch} if cold else {}
        changes |= {"PYTHONPATH": str(source.resolve())} if source else {}
        options = {"cwd": scratch, "env": os.environ | changes, "capture_output": True}
        command = [sys.executable, "-m", "parqour", *words]
        return seconds(lambda: subprocess.run(command, check=True, **options))
