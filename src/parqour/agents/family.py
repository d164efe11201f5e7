"""What a family of learners supplies. Its module imports nothing heavy until it is asked to."""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, ClassVar, Generic, NamedTuple, TypeVar

from parqour.agents.settings import Settings, Values

if TYPE_CHECKING:
    from torch.nn import Module

    from parqour._util.arrays import Weights
    from parqour.agents.learner import Learner
    from parqour.agents.policy import TrainedPolicy
    from parqour.worlds.kind import WorldKind

S = TypeVar("S", bound=Settings)


class Validation(NamedTuple):
    """How a learner's greedy policy is scored as it trains."""

    span: int | None  # The steps to spread the rounds over; None for one each time they double.
    episodes: int = 500  # The most in each round.
    stop_at: float | None = None  # Training ends once the score has held this.


class Family(ABC, Generic[S]):
    """Learners that share their settings and their training loop."""

    title: ClassVar[str]
    agents: ClassVar[tuple[str, ...]]  # The names for `--agent`; the first is the family's default.
    settings: type[S]
    presets: ClassVar[dict[str, Values]] = {}
    libraries: ClassVar[tuple[str, ...]] = ()  # Those whose versions a run should record.
    clock: ClassVar[str] = "step"  # The column of `metrics.csv` that its curves run along.
    curves: ClassVar[tuple[str, ...]] = ("return", "steps", "finish_rate", "collisions", "loss")
    log_clock: ClassVar[bool] = False  # Whether most of its learning is over in the first steps.
    loss_title: ClassVar[str] = "TD loss"

    @abstractmethod
    def is_default_for(self, kind: WorldKind, named: Values) -> bool:
        """Whether to choose this family when the user has `named` these settings and no agent."""

    def understood(self, named: Values) -> Values:
        """Return what the user `named`, with any code that it names loaded."""
        return named

    @abstractmethod
    def defaults(self, kind: WorldKind, given: Values) -> Values:
        """Return the settings that depend on the world. Those that are `given` win over them."""

    @abstractmethod
    def learner(
        self, kind: WorldKind, settings: S, network: Module | None = None
    ) -> AbstractContextManager[Learner]:
        """Build a new learner, with the user's own `network` if there is one."""

    @abstractmethod
    def policy(
        self, kind: WorldKind, settings: S, weights: Weights, network: Module | None = None
    ) -> TrainedPolicy:
        """Load the policy that a learner's `weights` stand for."""

    @abstractmethod
    def divergence_cause(self, settings: S) -> str: ...

    def start_from(self, learner: Learner, kind: WorldKind, trained: TrainedPolicy) -> None:
        """Give a new learner what another run has learned. Only an `init_from` setting asks."""
        raise NotImplementedError

    def sees(self, kind: WorldKind, settings: S) -> str:
        """Say what the learner is shown, in words that follow "It saw"."""
        if self.is_compiled_on(kind, settings):
            return "the state's number"
        return kind.encoding.in_words

    def validation(self, settings: S) -> Validation | None:
        return None

    def keeps_best(self, settings: S) -> bool:
        """Whether the run's policy is the best one in validation, and not the last."""
        return False

    def is_compiled_on(self, kind: WorldKind, settings: S) -> bool:
        """Whether it learns a Q-table for the MDP, `weights["q"]`, without the interpreter."""
        return False
