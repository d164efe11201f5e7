"""Playing policies in a world, and turning one into a table over its MDP."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import Env

from parqour._util.arrays import Bools, Floats, Ints
from parqour.envs.base import SingleEnv, Slots
from parqour.envs.layouts import VALIDATION, EpisodeOptions
from parqour.envs.player import Player
from parqour.envs.policy import (
    Adapter,
    Policy,
    PolicyOutput,
    Sample,
    asked_repeatedly,
    masked_policy,
)
from parqour.envs.spaces import Batchable, random_action, stack_masks
from parqour.errors import InputError
from parqour.mdp.mdp import Mdp
from parqour.mdp.routes import Route, StatePolicy, follow
from parqour.worlds.part import Part

STATES_AT_ONCE = 1024
SAMPLED_STEPS = 200


class Play(Part):
    """The defaults suit an MDP whose observation is the number of its state."""

    validation_rounds = 20  # In one run of training.

    def check_train_layouts(self, layout: int | None) -> None:
        """Refuse a limit on the training layouts, unless it can be kept."""
        raise InputError("train_layouts needs a generated course, and no layout. Leave it out.")

    def training_slots(self, count: int, options: EpisodeOptions) -> Slots:
        return self.kind.slots(count)

    def player(self, policy: Policy, count: int = 1) -> Player:
        """Return a player of up to `count` episodes at once."""
        return Player(self._bare_env, policy, self.world.gamma, self.kind.time_limit, count)

    def _bare_env(self) -> Env:
        return SingleEnv(self.kind.slots(1))

    def validation_scores(
        self, policy: Policy, options: EpisodeOptions, most: int
    ) -> list[float] | None:
        """Play on layouts or seeds that are neither trained on nor graded; or leave it to the MDP.

        Return the mean return and finish rate over `most` episodes at most, and then both on the
        training layouts, or NaN.
        """
        return None

    def tabulate(
        self, policy: Policy, layouts: Sequence[int] | None, fixed: bool = True
    ) -> Iterator[tuple[int | None, Mdp, PolicyOutput]]:
        """Yield each layout, its MDP and the policy's answer in each state.

        Unless it is known to be `fixed`, it is asked several times, and may raise NotExactError.
        """
        mdp, observe = self.kind.mdp(), self.kind.encoding.observer()
        ask = masked_policy(
            policy, self.kind.encoding.observations, mdp.actions, self.kind.encoding.first_action
        )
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
            return self.kind.mdp(layout).greedy(policy)
        answers = next(self.tabulate(policy, None if layout is None else [layout]))[2]
        return np.asarray(answers, np.int64) if answers.ndim == 1 else answers.argmax(axis=1)

    def state_policy(self, policy: Policy | Floats, layout: int | None = None) -> StatePolicy:
        """Return one episode's choices. Anybody's agent may remember, or draw its actions."""
        if not isinstance(policy, Adapter):
            return self.actions_of(policy, layout)
        mdp, observe = self.kind.mdp(layout), self.kind.encoding.observer(layout)
        policy.reset()

        def choose(state: int) -> int:
            mask = None if mdp.permitted is None else mdp.permitted[[state]]
            action = policy(observe(np.array([state])), mask)[0] - self.kind.encoding.first_action
            return int(action % mdp.choices[state])

        return choose

    def route(self, policy: Any, mdp: Mdp, start: int, layout: int | None = None) -> Route:
        """Return where a function, a Q-table or an action for each state most likely goes."""
        is_chosen = isinstance(policy, np.ndarray) and policy.ndim == 1
        return follow(mdp, policy if is_chosen else self.state_policy(policy, layout), start)

    def adapt(self, function: Callable[..., Any], **reading: Any) -> Adapter:
        """Return anybody's function as a policy. The `reading` is that of an Adapter."""
        numbers = len(self.kind.action_names()), self.kind.encoding.first_action
        return Adapter(
            function, self.kind.encoding.observations, *numbers, lambda: self.sample, **reading
        )

    @cached_property
    def sample(self) -> Sample:
        """Observations from random play, by which to tell what an agent's answers mean."""
        actions, random = len(self.kind.action_names()), np.random.default_rng(0)
        seen, masks, starts = list[object](), list[Bools | None](), list[int]()

        def explore(batch: Batchable, action_mask: Bools | None) -> list[int]:
            seen.append(deepcopy(batch[0]))
            masks.append(None if action_mask is None else action_mask[0])
            return [self.kind.encoding.first_action + random_action(actions, masks[-1], random)]

        with self.player(self.adapt(explore)) as player:
            player.limit = min(player.limit, SAMPLED_STEPS // 2)
            episodes = player.play(VALIDATION, self.kind.layouts.several(VALIDATION) or ())
            while len(seen) < SAMPLED_STEPS:
                starts.append(len(seen))
                next(episodes)
        return Sample(
            self.kind.encoding.observations.batch(seen),
            stack_masks(masks),
            np.isin(range(len(seen)), starts),
        )
