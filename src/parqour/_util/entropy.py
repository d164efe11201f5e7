"""Seeding code that draws from the process's own sources of chance."""

import random
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock, get_ident
from typing import Any, cast

import numpy as np

_ENTROPY = RLock()


@contextmanager
def seeded_entropy(seed: int) -> Iterator[None]:
    """Seed the global generators, and any that this thread makes with no seed. Then put all back.

    Neither Python nor NumPy has a public way to do the second, so callers check that what they made
    does repeat.
    """
    source, generator = vars(np.random.bit_generator), cast(Any, random.Random)
    thread, draw = get_ident(), random.Random(seed).getrandbits
    with _ENTROPY:
        states = random.getstate(), np.random.get_state()  # noqa: NPY002
        randbits, seed_own = source.get("randbits", secrets.randbits), generator.seed

        def seed_from_draw(self: random.Random, a: Any = None, version: int = 2) -> None:
            seed_own(self, draw(64) if a is None and get_ident() == thread else a, version)

        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        source["randbits"] = lambda bits: (draw if get_ident() == thread else randbits)(bits)
        generator.seed = seed_from_draw
        try:
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])  # noqa: NPY002
            source["randbits"], generator.seed = randbits, seed_own
