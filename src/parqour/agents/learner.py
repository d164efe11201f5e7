"""What `runs` needs of a learner."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from parqour.agents.history import History
from parqour.agents.settings import Settings
from parqour.states import Tree


class Learner(Protocol):
    history: History

    @property
    def settings(self) -> Settings: ...

    @property
    def device(self) -> object: ...

    @property
    def steps(self) -> int: ...

    @property
    def epsilon(self) -> float: ...

    @property
    def diverged(self) -> bool: ...

    def run(self) -> Iterator[None]:
        """Train to the end of the budget, yielding often."""

    def weights(self) -> dict[str, np.ndarray]:
        """Return a copy of all that the greedy policy needs."""

    def snapshot(self) -> Tree:
        """Return all that `restore` needs to carry on just as this learner would."""

    def restore(self, snapshot: Tree) -> None: ...
