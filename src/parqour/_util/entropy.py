"""Seeding code that draws from the process's own sources of chance."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

import numpy as np

_ENTROPY = RLock()


@contextmanager
def seeded_entropy(seed: int) -> Iterator[None]:
    """Seed the global generators, and NumPy's new ones that get no seed. Then put all back.

    The second is how Gymnasium's random maps repeat. NumPy has no public way to do it, so callers
    check that what they made does repeat.
    """
    source = vars(np.random.bit_generator)
    with _ENTROPY:
        before = random.getstate(), np.random.get_state(), source.get("randbits")  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        source["randbits"] = random.Random(seed).getrandbits
        try:
            yield
        finally:
            random.setstate(before[0])
            np.random.set_state(before[1])  # noqa: NPY002
            source["randbits"] = before[2]
