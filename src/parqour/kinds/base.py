"""The interface of a kind of world. Its defaults suit an MDP whose observation is the state."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from copy import deepcopy
from functools import cached_property
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar, cast

import gymnasium
import numpy as np
from gymnasium import Env, Space
from gymnasium.spaces import Discrete
from numpy.typing import NDArray

from parqour.arrays import Bools, Floats, Ints
from parqour.draw.details import Details
from parqour.envs.base import SingleEnv, Slots
from parqour.envs.mdp import MdpSlots
from parqour.episodes.gym import Player
from parqour.episodes.policy import Adapter, Answers, Policy, Sample, asked_repeatedly, asker
from parqour.errors import InputError, blame
from parqour.mdps.mdp import Mdp
from parqour.mdps.routes import Route, Script, Walker
from parqour.sim.layouts import VALIDATION
from parqour.videos import Video
from parqour.worlds.course import Course, CourseOptions
from parqour.worlds.grid import Grid
from parqour.worlds.reading import World
from parqour.worlds.spaces import Batchable, Observations, random_action, stack_masks

W_co = TypeVar("W_co", bound=World, covariant=True)
STATES_AT_ONCE = 1024
SAMPLED_STEPS = 200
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


class QAxes(NamedTuple):
    """What the rows and the columns of a world's Q-table stand for."""

    states: int
    actions: int
    shape: tuple[int, ...] = ()  # The states as an array of several axes, if they make one.
    is_map: bool = False  # Whether `shape` is rows and columns.
    state_of: Callable[[Any], int] = int  # An observation -> its row.
    first_action: int = 0
    action_names: Callable[[int | None], list[str]] = lambda state: []
    state_names: tuple[str, ...] = ()


class Listing(NamedTuple):
    summary: str
    key: list[tuple[str, str, str]]  # A character or a name, its reward, and what it is.
    marks: NDArray[np.str_] = np.zeros((0, 0), "U1")  # [rows, columns]
    colours: Floats = np.zeros((0, 0, 3))


class Shot(NamedTuple):
    """What a video shows, and from where."""

    layout: int | None
    start: tuple[int, int] | None
    camera: str
    size: tuple[int, int]


class WorldKind(ABC, Generic[W_co]):
    """One world, with all that depends on its kind."""

    has_layouts: ClassVar[bool] = False  # A kind that has them must give `as_course`.
    has_map: ClassVar[bool] = False  # Whether it has `top_down` and `frames`.
    observes_planes: ClassVar[bool] = False  # Arrays of [planes, rows, columns].

    def __init__(self, world: W_co) -> None:
        self.world = world
        self._mdps: dict[int | None, Mdp] = {}

    def completed(self) -> World:
        """Return the world with every default spelt out, having checked that it can be played."""
        return self.world

    def as_course(self, purpose: str) -> Course:
        raise InputError(f"{self.world.name}: only a course will do to {purpose}. Try river-run.")

    def with_visits(self) -> "WorldKind[Any]":
        """Return this world, with the episode's own visits added to its observation."""
        raise InputError(f"{self.world.name}: only a course or a mission can show its visits.")

    @property
    def generated(self) -> bool:
        """Whether its layouts differ from one another."""
        return False

    @property
    def sampled_layouts(self) -> Sequence[int]:
        """The layouts of a sampled grade, where it has numbered ones and is no course."""
        return ()

    def check_layout(self, layout: object) -> None:
        if layout is not None and not (self.has_layouts or self.sampled_layouts):
            raise InputError("only a course has numbered layouts. Leave the layout out.")

    def fixed_to(self, layout: int | None) -> tuple["WorldKind[World]", int | None]:
        """Return a kind and a layout of it that are the same, and have an MDP if any such does."""
        return cast("WorldKind[World]", self), layout

    # The MDP, and names for what is in it.

    @property
    def has_mdp(self) -> bool:
        return True

    def mdp(self, layout: int | None = None) -> Mdp:
        """Return the MDP. For a generated course it is that of one layout, by default 0."""
        if (mdp := self._mdps.get(layout)) is None:  # Threads may ask for different layouts.
            with blame(self.world.name):
                self.check_layout(layout)
                self._mdps = {layout: (mdp := self._build_mdp(layout or 0))}
        return mdp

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

    # Envs.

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

    def training_slots(self, count: int, options: CourseOptions) -> Slots:
        return self.slots(count)

    def make_env(self, **options: Any) -> Env:
        """Return the env in which a user would play it."""
        return gymnasium.make("parqour/World-v0", world=self.world, **options)

    def player(self, policy: Policy, count: int = 1) -> Player:
        """Return a player of up to `count` episodes at once."""
        return Player(self._bare_env, policy, self.world.gamma, self.time_limit, count)

    def _bare_env(self) -> Env:
        return SingleEnv(self.slots(1))

    def validation_scores(
        self, policy: Policy, options: CourseOptions, most: int
    ) -> list[float] | None:
        """Play on layouts or seeds that are neither trained on nor graded; or leave it to the MDP.

        Return the mean return and finish rate over `most` episodes at most, and then both on the
        training layouts, or NaN.
        """
        return None

    # Observations.

    @cached_property
    def learner_spaces(self) -> tuple[Space, Discrete]:
        """The spaces of `slots`, whose observations are arrays and whose actions count from 0."""
        with closing(self.slots(1)) as slots:
            return slots.observation_space, slots.action_space

    @cached_property
    def observations(self) -> Observations:
        """The user's own, which policies take."""
        return Observations(self.learner_spaces[0])

    @property
    def first_action(self) -> int:
        """The user's number for action 0."""
        return 0

    def as_arrays(self, batch: Batchable) -> NDArray[np.number]:
        """Return the user's observations as a learner saw them, or raise ValueError."""
        arrays, space = np.asarray(batch), self.learner_spaces[0]
        numbered = space.shape == ()
        if arrays.shape[1:] != space.shape or (
            numbered and not all(map(space.contains, np.unique(arrays)))
        ):
            raise ValueError(f"this is {arrays.dtype} with shape {arrays.shape}")
        return arrays.astype(space.dtype, copy=False)

    def as_states(self, batch: Batchable, layout: int | None) -> Ints:
        """Return each observation's row in a Q-table, or -1 if it has none."""
        return self.as_arrays(batch).astype(np.int64)

    def known_masks(self, batch: Batchable) -> Bools | None:
        """Return [batch, actions]: those that may be chosen, where the observation tells."""
        return None

    def map_planes(self) -> Floats | None:
        """Return [rows, columns, planes] of a map whose cell numbers are the observations."""
        return None

    def q_axes(self, layout: int | None = None) -> QAxes:
        mdp = self.mdp(layout)
        return QAxes(mdp.states, mdp.actions, action_names=self.action_names)

    def observer(self, layout: int | None = None) -> Callable[[Ints], Batchable]:
        """Return a function from states of the MDP to the user's observations of them."""
        space = self.observations.space
        assert isinstance(space, Discrete)
        return lambda states: states + space.start

    def coordinates(self, layout: int | None = None) -> dict[str, Ints]:
        """Return arrays of [states] that tell all states apart, where their labels do not."""
        return {}

    def as_grid(self) -> tuple[Grid, list[int]] | None:
        """Return a grid that looks like this world, and the number here of each of its actions."""
        return None

    # Policies.

    def tabulate(
        self, policy: Policy, layouts: Sequence[int] | None, fixed: bool = True
    ) -> Iterator[tuple[int | None, Mdp, Answers | Script]]:
        """Yield each layout, its MDP and the policy's answer in each state.

        Unless it is known to be `fixed`, it is asked several times, and may raise NotExactError.
        """
        mdp, observe = self.mdp(), self.observer()
        ask = asker(policy, self.observations, mdp.actions, self.first_action)
        ask = asked_repeatedly(ask, 1 if fixed else int(np.clip(50_000 // mdp.states, 2, 30)))
        acting = np.flatnonzero(mdp.choices)
        answers = np.concatenate(
            [
                ask(observe(states), None if mdp.permitted is None else mdp.permitted[states])
                for states in np.array_split(acting, -(-len(acting) // STATES_AT_ONCE))
            ]
        )
        table = np.zeros((mdp.states, *answers.shape[1:]), answers.dtype)
        table[acting] = answers
        yield None, mdp, mdp.wrapped(table)

    def actions_of(self, policy: Policy | Floats, layout: int | None = None) -> Ints:
        """Return [states]: what a Q-table or a fixed function most likely does in one layout."""
        if not callable(policy):
            return self.mdp(layout).greedy(policy)
        answers = next(self.tabulate(policy, None if layout is None else [layout]))[2]
        assert not isinstance(answers, Script), "such a policy needs a walker"
        return np.asarray(answers, np.int64) if answers.ndim == 1 else answers.argmax(axis=1)

    def walker(self, policy: Policy | Floats, layout: int | None = None) -> Walker:
        """Return one episode's choices. Anybody's agent may remember, or draw its actions."""
        if not isinstance(policy, Adapter):
            return self.actions_of(policy, layout)
        mdp, observe = self.mdp(layout), self.observer(layout)
        policy.reset()

        def choose(state: int) -> int:
            mask = None if mdp.permitted is None else mdp.permitted[[state]]
            action = policy(observe(np.array([state])), mask)[0] - self.first_action
            return int(action % mdp.choices[state])

        return choose

    def adapt(self, function: Callable[..., Any], **reading: Any) -> Adapter:
        """Return anybody's function as a policy. The `reading` is that of an Adapter."""
        numbers = len(self.action_names()), self.first_action
        return Adapter(function, self.observations, *numbers, lambda: self.sample, **reading)

    @cached_property
    def sample(self) -> Sample:
        """Observations from random play, by which to tell what an agent's answers mean."""
        actions, random = len(self.action_names()), np.random.default_rng(0)
        seen, masks, starts = list[object](), list[Bools | None](), list[int]()

        def explore(batch: Batchable, action_mask: Bools | None) -> list[int]:
            seen.append(deepcopy(batch[0]))
            masks.append(None if action_mask is None else action_mask[0])
            return [self.first_action + random_action(actions, masks[-1], random)]

        with self.player(self.adapt(explore)) as player:
            player.limit = min(player.limit, SAMPLED_STEPS // 2)
            episodes = player.play(VALIDATION, VALIDATION if self.has_layouts else ())
            while len(seen) < SAMPLED_STEPS:
                starts.append(len(seen))
                next(episodes)
        return Sample(
            self.observations.batch(seen), stack_masks(masks), np.isin(range(len(seen)), starts)
        )

    @property
    def description(self) -> str:
        """No policy carries over between worlds that differ in this."""
        return self.world.kind

    def shares_states(
        self, layout: int | None, other: "WorldKind[World]", theirs: int | None
    ) -> bool:
        """Whether a row and a column of a Q-table mean the same in a like world."""
        return self.action_names() == other.action_names() and np.array_equal(
            self.mdp(layout).outcomes.next_state, other.mdp(theirs).outcomes.next_state
        )

    def hosting(self, home: World) -> tuple[World, Ints | None]:
        """Return this world as a policy from a like one, `home`, observes it.

        With it comes the number here, or -1, of each of that policy's actions, if they can differ.
        """
        return self.world, None

    # Pictures.

    @abstractmethod
    def listing(self, layout: int | None = None) -> Listing: ...

    def _objective(self) -> str:
        return f"gamma {self.world.gamma:g}, at most {self.time_limit:,} steps"

    def top_down(self, layout: int | None = None) -> Floats:
        """Return the colour of each cell from straight above, [rows, columns, 3]."""
        raise InputError(
            f"{self.world.name}: this world has no map to draw. Leave the picture out."
        )

    def top_down_details(self, layout: int | None = None) -> Details | None:
        """Return what the colours of `top_down` cannot show, if there is any such thing."""
        return None

    def route_cells(self, labels: StateLabels, layout: int | None, route: Route) -> Ints | None:
        """Return [steps + 1, 2 or 3]: a route's rows and columns from above, and its Moves."""
        return None if labels.cells is None else labels.cells[route.states]

    def frames(self, policies: Mapping[str, Policy | Floats], optimal: Ints, shot: Shot) -> Video:
        """Show each policy or Q-table in a panel, beside a ghost with the `optimal` actions."""
        raise NotImplementedError

    def idle_frames(self, shot: Shot) -> Video | None:
        """Show the world by itself in 3-D, if there is more to it than its top-down picture."""
        return None
