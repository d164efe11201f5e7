"""What training needs of a learner."""

from collections.abc import Iterator
from typing import Protocol

from parqour._util.arrays import Weights
from parqour._util.serialisation import Tree
from parqour.agents.history import History
from parqour.agents.settings import Settings


class Learner(Protocol):
    history: History
    loss: float  # The latest, or NaN.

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

    def weights(self) -> Weights:
        """Return a copy of all that its policy needs."""

    def snapshot(self) -> Tree:
        """Return all that `restore` needs to carry on just as this learner would."""

    def restore(self, snapshot: Tree) -> None: ...
