"""What `runs` needs of a learner."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from parqour.agents.history import History


class Learner(Protocol):
    history: History

    @property
    def steps(self) -> int: ...

    @property
    def epsilon(self) -> float: ...

    def run(self) -> Iterator[None]:
        """Train to the end of the budget, yielding often."""

    def weights(self) -> dict[str, np.ndarray]:
        """Return a copy of all that the greedy policy needs."""
