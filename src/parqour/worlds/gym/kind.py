"""Somebody else's Gymnasium env, with its own numbers for observations and actions."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import Env
from numpy.typing import NDArray

from parqour._util.arrays import Bools, Ints
from parqour.envs.base import Slots
from parqour.envs.layouts import VALIDATION, EpisodeOptions
from parqour.envs.player import Player
from parqour.envs.policy import Adapter, NotExactError, Policy, PolicyOutput
from parqour.envs.spaces import MAX_STATES, Batchable, Observations
from parqour.errors import InputError
from parqour.mdp.mdp import Mdp
from parqour.mdp.reachability import reachable
from parqour.worlds.encoding import Encoding, QAxes
from parqour.worlds.grid.kind import GridKind, GridPictures
from parqour.worlds.grid.schema import Grid
from parqour.worlds.gym.env import ForeignSlots
from parqour.worlds.gym.grids import grid_like
from parqour.worlds.gym.mdp import gym_mdp, has_true_mdp, true_of_masked_actions
from parqour.worlds.gym.repeating import follows_its_seed
from parqour.worlds.gym.schema import WARM_UP_STEPS, GymWorld, Interface
from parqour.worlds.kind import Listing, StateLabels, WorldKind
from parqour.worlds.overrides import override
from parqour.worlds.play import Play
from parqour.worlds.schema import World, validate
from parqour.worlds.transfer import Transfer

BREAKS_MASK = "The policy takes actions that the env's action_mask forbids, where P does not hold."
MASKS_BY_METHOD = "The policy obeys the env's action_masks(), which only real episodes show."
FROZEN = (
    "The env keeps running statistics. Parqour's learners train and play with them frozen after "
    f"{WARM_UP_STEPS:,} random steps, so play their policies in run.make_env()."
)
VALIDATION_EPISODES = 20


class GymEncoding(Encoding):
    kind: "GymKind"
    world: GymWorld

    def action_words(self, state: int | None = None) -> list[str]:
        drawn = self.kind._interface.drawn
        return list(drawn.actions) if drawn else self.kind.action_names()

    @cached_property
    def observations(self) -> Observations:
        return self.kind._interface.observations

    @property
    def first_action(self) -> int:
        return self.kind._interface.first_action

    def as_arrays(self, batch: Batchable) -> NDArray[np.number]:
        if self.kind.has_mdp:
            return self.as_states(batch, None)
        return super().as_arrays([*map(self.observations.as_array, batch)])

    def as_states(self, batch: Batchable, layout: int | None) -> Ints:
        return np.array([*map(self.observations.number, batch)])

    def known_masks(self, batch: Batchable) -> Bools | None:
        permitted = self.kind.mdp().permitted if self.kind.has_mdp else None
        return None if permitted is None else permitted[self.as_states(batch, None)]

    def q_axes(self, layout: int | None = None) -> QAxes:
        interface, observations = self.kind._interface, self.observations
        if observations.count is None:
            raise InputError(
                f"{self.world.name}: a Q-table needs discrete observations, {MAX_STATES:,} at "
                f"most, and these are {observations.space!s:.100}. Use the DQN, or a function."
            )
        shape, is_map = interface.map_shape or observations.shape, bool(interface.map_shape)
        numbering = observations.number, self.first_action, self.action_words
        return QAxes(observations.count, interface.actions, shape, is_map, *numbering)


class GymPlay(Play):
    kind: "GymKind"
    world: GymWorld

    def _bare_env(self) -> Env:
        return self.world.make()

    def player(self, policy: Policy, count: int = 1) -> Player:
        """Copies of an env that ignores its seed might all play the same episode."""
        # Somebody else's agent did not learn under the statistics that are frozen for our own.
        running = isinstance(policy, Adapter) and self.kind._interface.normalises
        count = count if follows_its_seed(self.world) and not running else 1
        make = self.world.make_as_given if running else self._bare_env
        player = Player(make, policy, self.world.gamma, self.kind.time_limit, count)
        if self.kind.has_mdp and (mdp := self.kind.mdp()).has_goal:
            states, rewards = (
                array[mdp.reaches_goal] for array in (mdp.outcomes.next_state, mdp.outcomes.reward)
            )
            player.is_goal = lambda observation, reward: bool(
                np.isclose(
                    rewards[states == self.kind.encoding.observations.number(observation)], reward
                ).any()
            )
        return player

    def validation_scores(
        self, policy: Policy, options: EpisodeOptions, most: int
    ) -> list[float] | None:
        if self.kind.has_mdp:
            return None
        with self.player(policy, VALIDATION_EPISODES) as player:
            scores = [episode.score for episode in player.play(VALIDATION[:VALIDATION_EPISODES])]
        return [float(np.mean(scores)), *[np.nan] * 3]

    def tabulate(
        self, policy: Policy, layouts: Sequence[int] | None, fixed: bool = True
    ) -> Iterator[tuple[int | None, Mdp, PolicyOutput]]:
        if isinstance(policy, Adapter) and policy.masks and self.kind._interface.has_mask_method:
            raise NotExactError(MASKS_BY_METHOD)
        _, mdp, actions = next(super().tabulate(policy, layouts, fixed))
        assert isinstance(actions, np.ndarray)
        if mdp.permitted is not None:
            taken = np.arange(mdp.actions) == actions[:, None] if actions.ndim == 1 else actions > 0
            breaks_mask = (taken & ~mdp.permitted)[reachable(mdp, mdp.starts, taken)].any()
            if breaks_mask and not true_of_masked_actions(self.world):
                raise NotExactError(BREAKS_MASK)
        yield None, mdp, actions


class GymTransfer(Transfer):
    kind: "GymKind"
    world: GymWorld

    def shares_states(self, layout: int | None, other: WorldKind, theirs: int | None) -> bool:
        same_space = self.kind.encoding.observations.space == other.encoding.observations.space
        return same_space and self.kind.action_names() == other.action_names()


class GymPictures(GridPictures):
    kind: "GymKind"
    world: GymWorld

    def as_grid(self) -> tuple[Grid, list[int]] | None:
        if not ((drawn := self.kind._interface.drawn) and self.kind.has_mdp):
            return None
        grid = grid_like(drawn, self.kind.mdp(), self.world.heading)
        return grid, [*map(drawn.actions.index, grid.actions)]


class GymKind(WorldKind):
    world: GymWorld
    model = GymWorld
    encoding = cached_property(GymEncoding)
    play = cached_property(GymPlay)
    transfer = cached_property(GymTransfer)
    pictures = cached_property(GymPictures)

    @cached_property
    def _interface(self) -> Interface:
        return self.world.interface

    def completed(self) -> World:
        world = self.world.model_copy(update={"id": self._interface.id})
        follows_its_seed(world)
        return world

    @cached_property
    def has_mdp(self) -> bool:
        return has_true_mdp(self.world)

    def _build_mdp(self, layout: int) -> Mdp:
        return gym_mdp(self.world)

    def labels(self, layout: int | None = None) -> StateLabels:
        drawn = self.pictures.as_grid()
        return StateLabels(self.mdp(layout), "state {}".format, drawn and drawn[0].places)

    def action_names(self, state: int | None = None) -> list[str]:
        return [
            str(self.encoding.first_action + action) for action in range(self._interface.actions)
        ]

    def notes(self) -> list[str]:
        return [FROZEN] if self._interface.normalises and self.world.rules_version > 2 else []

    def alters_dynamics(self, key: str, value: object) -> bool:
        """An option's name proves nothing, so compare the MDPs where there are any."""
        if not key.startswith("options"):
            return super().alters_dynamics(key, value)
        other = GymKind(validate(GymWorld, override(self.world.model_dump(), {key: value})))
        if not (self.has_mdp and other.has_mdp):
            return "reward" not in key
        mine, theirs = (
            (mdp.starts, mdp.start_chances, mdp.goes_on, *mdp.outcomes[:3])
            for mdp in (self.mdp(), other.mdp())
        )
        return not all(map(np.array_equal, mine, theirs))

    @property
    def time_limit(self) -> int:
        return self._interface.time_limit

    @property
    def reward_threshold(self) -> float | None:
        """An env states it for its own time limit, and for undiscounted returns."""
        stated = self.world.gamma == 1 and self.world.max_steps is None
        return self._interface.reward_threshold if stated else None

    def slots(self, count: int, **options: Any) -> Slots:
        if self.has_mdp:
            return super().slots(count, **options)
        return ForeignSlots(self.world, count, **options)

    def make_env(self, **options: Any) -> Env:
        return self.world.model_copy(update={"options": self.world.options | options}).make()

    def listing(self, layout: int | None = None) -> Listing:
        with self.world.make() as env:
            spaces = {"observations": env.observation_space, "actions": env.action_space}
        key = [(name, "", str(space)) for name, space in spaces.items()]
        summary = f"a Gymnasium env; {self._objective()}"
        if (drawn := self.pictures.as_grid()) is None:
            return Listing(summary, key)
        cells = GridKind(drawn[0]).listing()
        return cells._replace(summary=summary, key=cells.key + key)
