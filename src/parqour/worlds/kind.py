"""What every kind of world supplies: its MDP, its names and its envs, and five smaller parts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import gymnasium
import numpy as np
from gymnasium import Env
from numpy.typing import NDArray

from parqour._util.arrays import Floats, Ints
from parqour.envs.base import Slots
from parqour.envs.layouts import Layouts
from parqour.envs.mdp import MdpSlots
from parqour.errors import blame
from parqour.mdp.mdp import Mdp
from parqour.worlds.encoding import Encoding
from parqour.worlds.pictures import Pictures
from parqour.worlds.play import Play
from parqour.worlds.schema import World
from parqour.worlds.transfer import Transfer

ENDS = {None: "", "goal": "ends in success", "fail": "ends in failure"}


class StateLabels(NamedTuple):
    """An MDP with a name and a place for each state, for messages and pictures."""

    mdp: Mdp
    name: Callable[[int], str]
    cells: Ints | None = None  # [states, 2]: the row and the column in the top-down picture
    # [states]: what a learner that shapes its rewards uses
    potential: Callable[[], Floats] | None = None

    def list(self, states: Sequence[int] | Ints, most: int = 6) -> str:
        names = list(dict.fromkeys(map(self.name, np.asarray(states)[:5000].tolist())))
        more = (len(names) if len(states) <= 5000 else len(states)) - most
        return ", ".join(names[:most]) + (f" and {more:,} more" if more > 0 else "")


class Listing(NamedTuple):
    summary: str
    key: list[tuple[str, str, str]]  # A character or a name, its reward, and what it is.
    marks: NDArray[np.str_] = np.zeros((0, 0), "U1")  # [rows, columns]
    colours: Floats = np.zeros((0, 0, 3))


class WorldKind(ABC):
    """One world, with all that depends on its kind."""

    model: ClassVar[type[World]]  # What its file is validated as.
    encoding = cached_property(Encoding)
    play = cached_property(Play)
    transfer = cached_property(Transfer)
    pictures = cached_property(Pictures)

    def __init__(self, world: World) -> None:
        self.world = world
        self._mdps: dict[int | None, Mdp] = {}

    def completed(self) -> World:
        """Return the world with every default spelt out, having checked that it can be played."""
        return self.world

    def fixed_to(self, layout: int | None) -> tuple["WorldKind", int | None]:
        """Return a kind and a layout of it that are the same, and have an MDP if any such does."""
        return self, layout

    @property
    def layouts(self) -> Layouts:
        return Layouts()

    @property
    def has_mdp(self) -> bool:
        return True

    def mdp(self, layout: int | None = None) -> Mdp:
        """Return the MDP. For a generated course it is that of one layout, by default 0."""
        if (mdp := self._mdps.get(layout)) is None:  # Threads may ask for different layouts.
            with blame(self.world.name):
                self.layouts.check(layout)
                self._mdps = {layout: (mdp := self._build_mdp(layout or 0))}
        return mdp

    def bounding_mdp(self, layout: int | None = None) -> Mdp:
        """Return one whose solution has proven bounds, where `mdp` has too many states."""
        return self.mdp(layout)

    @abstractmethod
    def _build_mdp(self, layout: int) -> Mdp: ...

    @abstractmethod
    def labels(self, layout: int | None = None) -> StateLabels: ...

    @abstractmethod
    def action_names(self, state: int | None = None) -> list[str]:
        """Name a state's actions, or with no state the columns of a Q-table."""

    def notes(self) -> list[str]:
        """Return what a user should know of how the world was understood."""
        return []

    def advice(self, fault: str, states: Ints, fix: str) -> str:
        """Return how to fix a fault that `check` found at `states`, given the general `fix`."""
        return fix

    def alters_dynamics(self, key: str, value: object) -> bool:
        """Whether a change alters what happens, and not only its worth or how it is observed."""
        if isinstance(value, dict):
            return any(self.alters_dynamics(f"{key}.{name}", value[name]) for name in value)
        first, last = key.split(".")[0], key.split(".")[-1]
        objective = "reward" in key or last in ("gamma", "max_steps", "noise", "checkpoint")
        looks = first in ("view", "observation", "name", "title") or last in ("colour", "opacity")
        return not (objective or looks)

    @property
    def time_limit(self) -> int:
        return self.mdp().max_steps

    @property
    def reward_threshold(self) -> float | None:
        """The mean return at which the world itself says that it is solved."""
        return None

    @property
    def stated_rewards(self) -> Floats:
        """The rewards that the world states, in no order."""
        return self.mdp().outcomes.reward if self.has_mdp else np.zeros(0)

    def slots(self, count: int, **options: Any) -> Slots:
        return MdpSlots(self.mdp(), count, **options)

    def make_env(self, **options: Any) -> Env:
        """Return the env in which a user would play it."""
        return gymnasium.make("parqour/World-v0", world=self.world, **options)

    def coordinates(self, layout: int | None = None) -> dict[str, Ints]:
        """Return arrays of [states] that tell all states apart, where their labels do not."""
        return {}

    @abstractmethod
    def listing(self, layout: int | None = None) -> Listing: ...

    def _objective(self) -> str:
        return f"gamma {self.world.gamma:g}, at most {self.time_limit:,} steps"
