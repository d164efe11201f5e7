"""Playing policies on many layouts of a course at once."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from math import ceil, log, prod
from typing import TYPE_CHECKING, Any

import numpy as np

from parqour._util.arrays import Floats
from parqour.envs.base import Slots
from parqour.envs.layouts import VALIDATION, EpisodeOptions, training_layouts
from parqour.envs.policy import (
    Adapter,
    MaskedPolicy,
    NotExactError,
    Policy,
    PolicyOutput,
    TooManyWaysError,
    asked_repeatedly,
    masked_policy,
)
from parqour.mdp.mdp import Mdp, TooManyStatesError
from parqour.mdp.routes import Route
from parqour.mdp.terminations import RUNNING
from parqour.worlds.course.bounds import best_known_mdp
from parqour.worlds.course.episodes import (
    BYTES_AT_ONCE,
    Foreseeing,
    RunnerPolicy,
    batches_of,
    by_state,
    joined,
    observer_of,
    observing,
    play,
    results_of,
)
from parqour.worlds.course.mdp import course_mdp, slot_mdp, unmerged_mdp
from parqour.worlds.course.pictures.details import cell_of
from parqour.worlds.course.pictures.pixels import batch_class
from parqour.worlds.course.rules.batch import Batch
from parqour.worlds.course.rules.state import NONE
from parqour.worlds.course.schema import Course
from parqour.worlds.course.traces import Trace, trace
from parqour.worlds.play import Play

if TYPE_CHECKING:
    from parqour.worlds.course.kind import CourseKind


# For an exact value, a policy is asked about so many states over all the layouts, or else in each.
MOST_ASKED, FEWEST_ASKED = 1_000_000, 1_000
DRAWS_AND_REMEMBERS = "The policy is random and sees where it has been, so it has no exact value."
REMEMBERS_BY_CHANCE = (
    "The policy sees where it has been, and the course has chance, so it has no exact value."
)
TOO_MANY_TO_ASK = "The policy could meet too many states for an exact value."


class CoursePlay(Play):
    kind: CourseKind
    world: Course

    validation_rounds = 10  # Each plays hundreds of layouts.

    def check_train_layouts(self, layout: int | None) -> None:
        if not self.kind.layouts.vary(layout):
            super().check_train_layouts(layout)

    def training_slots(self, count: int, options: EpisodeOptions) -> Slots:
        layouts = training_layouts(options.layout, options.train_layouts)
        keys = ("runners", "reuse", "trails", "exploring_starts")
        named = {key: getattr(options, key) for key in keys}
        return self.kind.slots(count, layouts=layouts, **named)

    def validation_scores(self, policy: Policy, options: EpisodeOptions, most: int) -> list[float]:
        has_chance = self.kind.factory.rules.has_chance

        def scores(layouts: range) -> list[float]:
            runners = most // (10 if self.world.observation == "pixels" else 1)
            count = max(1, runners // options.runners)
            played = np.resize(layouts[:count], count).tolist() if has_chance else layouts[:count]
            batches = batches_of(self.world, played, options.runners)
            results = joined([results_of(batch, [observing(policy)]) for batch in batches])
            return [float(results.returns.mean()), float(results.finished.mean())]

        seen = training_layouts(options.layout, options.train_layouts)
        unseen = VALIDATION if self.kind.layouts.vary(options.layout) else seen
        alike = not self.world.generated and options.runners == 1
        figures = scores(unseen[:1] if alike and not has_chance else unseen)
        return figures + (scores(seen) if options.train_layouts else [np.nan] * 2)

    def tabulate(
        self, policy: Policy, layouts: Sequence[int] | None, fixed: bool = True
    ) -> Iterator[tuple[int | None, Mdp, PolicyOutput]]:
        """Only the states that the policy can reach are asked about."""
        layouts = layouts or [0]
        if (traces := self.traces(policy, layouts, fixed)) is None:
            ask, most = self._asking(policy, layouts, fixed), MOST_ASKED // len(layouts)
            for layout in layouts:
                yield layout, *self._in_reach(ask, layout, max(FEWEST_ASKED, most))
            return
        for batch, played in traces:
            for slot, layout in enumerate(batch.numbers.tolist()):
                listed = slot_mdp(batch, slot)
                yield layout, listed.mdp, played.policy(slot, listed.keys)

    def traces(
        self, policy: Policy, layouts: Sequence[int], fixed: bool
    ) -> Iterator[tuple[Batch, Trace]] | None:
        """Return the policy's one episode on each layout, or None if its episodes differ."""
        ask, rules = self._asking(policy, layouts, fixed), self.kind.factory.rules
        draws = isinstance(policy, Adapter) and policy.returns in ("probabilities", "logits")
        if (remembers := self.world.view.visits) and draws:
            raise NotExactError(DRAWS_AND_REMEMBERS)
        if remembers and rules.has_chance:
            raise TooManyWaysError(REMEMBERS_BY_CHANCE)
        if draws or rules.has_chance:
            return None
        # Where cells change, a runner's key is not its whole state, and so shows no loop.
        steps = self._steps_that_count() if remembers or rules.changing else None
        checked = policy if isinstance(policy, Foreseeing) else lambda views: ask(views, None)
        batches = batches_of(self.world, layouts)
        return ((batch, trace(batch, observing(checked), steps)) for batch in batches)

    def _asking(self, policy: Policy, layouts: Sequence[int], fixed: bool) -> MaskedPolicy:
        ask = masked_policy(policy, self.kind.encoding.observations, len(self.world.actions))
        if isinstance(policy, Adapter) and policy.takes is None:
            ask(next(batches_of(self.world, layouts[:1])).observe(), None)
        return asked_repeatedly(ask, 1 if fixed else 2)

    def _steps_that_count(self) -> int:
        """Below gamma 1 a value has no time limit, but later steps soon add nothing to it."""
        gamma = self.world.gamma
        return max(
            self.kind.time_limit, 0 if gamma in (0, 1) else min(ceil(log(1e-12, gamma)), 50_000)
        )

    def adapt(self, function: Callable[..., Any], **reading: Any) -> Adapter:
        policy = super().adapt(function, **reading)
        if self.world.observation == "planes" and not self.world.view.visits:
            policy.hint = " If it learned with the plane of visits, set the course's view.visits."
        return policy

    def route(self, policy: Any, mdp: Mdp, start: int, layout: int | None = None) -> Route:
        """It is a real episode, with the luck that the layout's number gives."""
        batch = batch_class(self.world).of(self.kind.factory, [layout or 0])
        if batch.factory.is_plain and not self.world.view.visits:
            return super().route(policy, mdp, start, layout)
        listed, runner = best_known_mdp(batch, 0), batch.seats[0]
        route = Route([start], [], [], RUNNING, [cell_of(runner, self.world)])
        if isinstance(policy, np.ndarray) and policy.ndim == 1:
            chosen = by_state(listed, policy)
        else:
            chosen = self.runner_policy(policy, layout or 0)
        for _, actions in islice(play(batch, [chosen]), batch.factory.time_limit):
            going = runner["termination"] == RUNNING
            state = listed.state_of(batch, 0, batch.keys[0]) if going else NONE
            route.states.append(route.states[-1] if state == NONE else state)
            route.actions.append(int(actions[0]))
            route.rewards.append(float(runner["reward"]))
            route.cells.append(cell_of(runner, self.world))
        return route._replace(termination=int(runner["termination"]))

    def _in_reach(self, ask: MaskedPolicy, layout: int, most: int) -> tuple[Mdp, Floats]:
        """Return the chances of a policy's actions in all the states that it can reach."""
        batch = Batch.of(factory := self.kind.factory, [layout])
        if not factory.is_plain:
            try:
                listed = unmerged_mdp(batch, 0, most)
            except TooManyStatesError:
                raise TooManyWaysError(TOO_MANY_TO_ASK) from None
        else:
            listed = slot_mdp(batch, 0)
        mdp, observe = listed.mdp, observer_of(factory, layout, listed)
        chances, asked = np.zeros(mdp.available.shape), np.zeros(mdp.states, bool)
        size = max(1, BYTES_AT_ONCE // prod(self.kind.encoding.observations.space.shape or ()))
        frontier, first = mdp.starts, mdp.outcomes.first
        while len(frontier):
            for states in np.array_split(frontier, -(-len(frontier) // size)):
                answers, asked[states] = ask(observe(states), None), True
                chances[states] = (
                    np.eye(mdp.actions)[answers.astype(int)] if answers.ndim == 1 else answers
                )
            # One that rules nothing out goes everywhere, so the rest can be asked about at once.
            if (possible := chances[frontier] > 0).all() or self.world.stumble:
                reached = np.arange(mdp.states)
            else:
                pairs = (frontier[:, None] * mdp.actions + np.arange(mdp.actions))[possible]
                counts = first[pairs + 1] - first[pairs]
                outcomes = np.arange(counts.sum()) + (first[pairs + 1] - counts.cumsum()).repeat(
                    counts
                )
                reached = mdp.outcomes.next_state[outcomes]
            frontier = np.unique(reached[~asked[reached]])
        chances[~asked, 0] = 1
        return mdp, chances

    def runner_policy(self, policy: Policy | Floats, layout: int) -> RunnerPolicy:
        """Return the policy of a function, or for a Q-table of this one layout."""
        if isinstance(policy, Adapter):
            policy.reset()
        if callable(policy):
            return observing(policy)
        listed = course_mdp(self.kind.factory, layout)
        return by_state(listed, listed.mdp.greedy(policy))
