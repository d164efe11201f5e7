"""Stored weights as a policy, on the world they were trained in or on another."""

from collections.abc import Callable
from contextlib import closing
from copy import deepcopy
from functools import cached_property, partial
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from parqour.agents.settings import DqnSettings, TabularSettings
from parqour.catalog import has_table, load, table_of
from parqour.draw.pixels import batch_class
from parqour.envs.making import make_slots
from parqour.errors import InputError
from parqour.runs.rollouts import Policy
from parqour.sim.layouts.factory import Factory
from parqour.tables.course import course_table
from parqour.tables.mdp import Mdp, masked_argmax
from parqour.worlds.course import Course
from parqour.worlds.grid import Grid
from parqour.worlds.gym import GymWorld
from parqour.worlds.reading import World

AT_ONCE = 512  # Observations that a network is given together.


class Agent:
    """A trained greedy policy. Calling it maps a batch of observations to actions."""

    def __init__(
        self,
        world: World,
        settings: TabularSettings | DqnSettings,
        weights: dict[str, np.ndarray],
        own_network: Any = None,
    ) -> None:
        self.world, self.settings, self.weights, self._own = world, settings, weights, own_network

    def __call__(self, observations: Any, action_mask: Any = None) -> np.ndarray:
        if isinstance(observations, dict) or not bool(np.iterable(observations)):
            raise InputError(
                "the policy takes a batch of observations. For one, pass [observation]."
            )
        if not len(observations):
            return np.zeros(0, np.int64)
        mask = (
            None
            if action_mask is None
            else np.asarray(action_mask, bool).reshape(len(observations), -1)
        )
        if isinstance(self.world, GymWorld):
            return self._act_in_env(self.world, observations, mask)
        observations, space = np.asarray(observations), self._spaces[0]
        numbered = space.shape == ()
        if observations.shape[1:] != space.shape or (
            numbered and not all(map(space.contains, np.unique(observations)))
        ):
            raise _misfit(space, f"this is {observations.dtype} with shape {observations.shape}")
        if isinstance(self.settings, DqnSettings):
            return masked_argmax(self.q_values(observations.astype(space.dtype, copy=False)), mask)
        if numbered:
            return self._actions[observations]
        return np.array([self._by_sight.get(seen.tobytes(), 0) for seen in observations])

    def _act_in_env(self, world: GymWorld, batch: Any, mask: np.ndarray | None) -> np.ndarray:
        observations, space = world.interface.observations, self._spaces[0]
        try:
            if isinstance(self.settings, DqnSettings) and not has_table(world):
                arrays = np.array([*map(observations.as_array, batch)], space.dtype)
                if arrays.shape[1:] != space.shape:
                    raise ValueError(f"this has shape {arrays.shape}")
            else:
                arrays = np.array([*map(observations.number, batch)])
        except (LookupError, TypeError, ValueError) as error:
            raise _misfit(observations.space, str(error)) from None
        if mask is None and has_table(world) and self._mdp.permitted is not None:
            mask = self._mdp.permitted[arrays]
        tabular = isinstance(self.settings, TabularSettings)
        q = self.weights["q"][arrays] if tabular else self.q_values(arrays)
        return world.interface.first_action + masked_argmax(q, mask)

    @classmethod
    def live(
        cls, world: World, settings: DqnSettings, network: Callable[..., np.ndarray]
    ) -> "Agent":
        """Return the greedy policy of a network that is still being trained."""
        agent = cls(world, settings, {})
        agent._network = network
        return agent

    def q_values(self, observations: np.ndarray) -> np.ndarray:
        size = (
            AT_ONCE
            if not isinstance(self.world, Grid)
            else min(AT_ONCE, 1 + 10**6 // self._mdp.states)
        )
        parts = np.array_split(observations, -(-len(observations) // size))
        return np.concatenate([self._network(part) for part in parts])

    def q_table(self) -> np.ndarray:
        if isinstance(self.settings, TabularSettings):
            return self.weights["q"]
        if isinstance(self.world, Course):
            raise InputError("a network on a course has no Q-table. Use its policy.")
        if not isinstance(space := self._spaces[0], Discrete):
            raise InputError("a network on these observations has no Q-table. Use its policy.")
        states = space.start + np.arange(space.n)
        return self.q_values(states).astype(float) / self.settings.reward_scale

    def moved_to(
        self, world: World | None, layout: int | None = None
    ) -> tuple[World, Policy | np.ndarray]:
        """Return a world as this agent sees it, and the agent's policy or Q-table for it."""
        home = self.world
        if isinstance(self.settings, TabularSettings):
            if world is not None or layout is not None:
                _check_alike(home, world := world or home)
                if not same_states(home, self.settings.layout, world, layout):
                    raise InputError(
                        f"the policy does not fit {world.name}: a table knows only the map and "
                        "the actions that it was trained on. Train on this one, or use the DQN."
                    )
            return world or home, self.weights["q"]
        if world is None:
            return home, self
        _check_alike(home, world)
        if not isinstance(home, Course) or not isinstance(world, Course):
            return world, Agent(world, self.settings, self.weights, self._own)
        # The agent brings its own eyes, and chooses among the actions that both courses have.
        theirs = {world.commands_of(name): index for index, name in enumerate(world.actions)}
        there = np.array([theirs.get(home.commands_of(name), -1) for name in home.actions])
        if (there < 0).all():
            raise InputError(
                f"the policy does not fit {world.name}: it knows only the actions "
                f"{', '.join(home.actions)}. Add those to the course's `actions`."
            )
        seen = load(world, {"view": home.view.model_dump(), "observation": home.observation})
        return seen, lambda batch: there[
            np.where(there < 0, -np.inf, self.q_values(batch)).argmax(1)
        ]

    @cached_property
    def _spaces(self) -> tuple[Any, int]:
        """The space of what the learner observed, and how many actions it had."""
        with closing(make_slots(self.world, 1)) as slots:
            return slots.observation_space, int(slots.action_space.n)  # type: ignore[attr-defined]

    @cached_property
    def _mdp(self) -> Mdp:
        return table_of(self.world, self.settings.layout)

    @cached_property
    def _actions(self) -> np.ndarray:
        return self._mdp.greedy(self.weights["q"])

    @cached_property
    def _by_sight(self) -> dict[bytes, int]:
        """A table's action for each observation. Of states that look alike, the first counts."""
        assert isinstance(self.world, Course)
        factory, layout = Factory(self.world), self.settings.layout or 0
        keys, actions = course_table(factory, layout).keys, {}
        batch = batch_class(self.world).of(factory, [layout])
        for state in reversed(range(len(keys))):
            batch.keys = keys[state : state + 1]
            actions[batch.observe()[0].tobytes()] = int(self._actions[state])
        return actions

    @cached_property
    def _network(self) -> Callable[[np.ndarray], np.ndarray]:
        from parqour.agents.dqn.network import build_network, q_values, set_weights

        assert isinstance(self.settings, DqnSettings)
        network = build_network(self.world, *self._spaces, self.settings, self._own)
        if self._own is not None:
            network = deepcopy(network).cpu()  # An earlier policy must not overwrite the user's.
        set_weights(network, self.weights)
        return partial(q_values, network)


def _misfit(space: Any, problem: str) -> InputError:
    return InputError(
        f"the policy takes a batch of observations from {space!s:.100}, and {problem}. "
        "For one, pass [observation]."
    )


def _check_alike(home: World, world: World) -> None:
    def kind(world: World) -> str:
        return " x ".join(map(str, getattr(world, "shape", ()))) + f" {world.kind}"

    if kind(home) != kind(world):
        raise InputError(
            f"the policy does not fit {world.name}: it was trained on a {kind(home).strip()} "
            f"world, and that is a {kind(world).strip()} one."
        )


def same_states(world: World, layout: int | None, other: World, theirs: int | None) -> bool:
    """Whether a row and a column of a Q-table mean the same in two worlds."""
    if getattr(world, "actions", None) != getattr(other, "actions", None):
        return False
    if isinstance(world, GymWorld) and isinstance(other, GymWorld):
        mine, yours = world.interface, other.interface
        return (mine.observations.space, mine.actions) == (yours.observations.space, yours.actions)
    if isinstance(world, Grid):  # It numbers its cells whatever lies in them.
        return world.shape == getattr(other, "shape", None)
    tables = table_of(world, layout), table_of(other, layout if theirs is None else theirs)
    return np.array_equal(tables[0].outcomes.next_state, tables[1].outcomes.next_state)
