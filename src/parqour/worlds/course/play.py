"""Playing policies on many layouts of a course at once."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import ceil, log, prod
from typing import TYPE_CHECKING, Any

import numpy as np

from parqour._util.arrays import Floats, Ints
from parqour._util.threads import in_threads
from parqour.envs.base import Slots
from parqour.envs.layouts import VALIDATION, EpisodeOptions, training_layouts
from parqour.envs.policy import (
    Adapter,
    MaskedPolicy,
    NotExactError,
    Policy,
    PolicyOutput,
    asked_repeatedly,
    masked_policy,
)
from parqour.mdp.mdp import Mdp
from parqour.mdp.routes import Script, StatePolicy
from parqour.worlds.course.episodes import (
    BYTES_AT_ONCE,
    RunnerPolicy,
    Trace,
    batches_of,
    by_state,
    joined,
    observer_of,
    observing,
    play,
    results_of,
    trace,
)
from parqour.worlds.course.mdp import course_mdp, slot_mdp
from parqour.worlds.course.rules.batch import Batch
from parqour.worlds.course.schema import Course
from parqour.worlds.play import Play

if TYPE_CHECKING:
    from parqour.worlds.course.kind import CourseKind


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
        def scores(layouts: range) -> list[float]:
            runners = most // (10 if self.world.observation == "pixels" else 1)
            batches = batches_of(
                self.world, layouts[: max(1, runners // options.runners)], options.runners
            )
            results = joined([results_of(batch, [observing(policy)]) for batch in batches])
            return [float(results.returns.mean()), float(results.finished.mean())]

        seen = training_layouts(options.layout, options.train_layouts)
        unseen = VALIDATION if self.kind.layouts.vary(options.layout) else seen
        alike = not self.world.generated and options.runners == 1
        figures = scores(unseen[:1] if alike else unseen)
        return figures + (scores(seen) if options.train_layouts else [np.nan] * 2)

    def tabulate(
        self, policy: Policy, layouts: Sequence[int] | None, fixed: bool = True
    ) -> Iterator[tuple[int | None, Mdp, PolicyOutput | Script]]:
        """Only the states that the policy can reach are asked about."""
        ask = masked_policy(policy, self.kind.encoding.observations, len(self.world.actions))
        layouts, remembers = layouts or [0], self.world.view.visits
        if isinstance(policy, Adapter) and policy.takes is None:
            ask(next(batches_of(self.world, layouts[:1])).observe(), None)
        ask = asked_repeatedly(ask, 1 if fixed else 2)
        if isinstance(policy, Adapter) and policy.returns in ("probabilities", "logits"):
            if remembers:
                raise NotExactError(DRAWS_AND_REMEMBERS)
            yield from ((layout, *self._chances(ask, layout)) for layout in layouts)
            return
        for batch in batches_of(self.world, layouts):
            steps = self._steps_that_count() if remembers else None
            played = trace(batch, observing(lambda views: ask(views, None)), steps)
            tabulated: Callable[..., tuple[int, Mdp, Ints | Script]] = (
                _as_episode if remembers else _tabulated
            )
            yield from in_threads(partial(tabulated, batch, played), range(len(batch.numbers)))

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

    def state_policy(self, policy: Policy | Floats, layout: int | None = None) -> StatePolicy:
        if not (callable(policy) and self.world.view.visits):
            return super().state_policy(policy, layout)
        batch, runner_policy = (
            Batch.of(self.kind.factory, [layout or 0]),
            self.runner_policy(policy, layout or 0),
        )
        steps = play(batch, [runner_policy])
        return lambda state: int(next(steps)[1][0])

    def _chances(self, ask: MaskedPolicy, layout: int) -> tuple[Mdp, Floats]:
        (mdp, keys), observe = (
            course_mdp(self.kind.factory, layout),
            observer_of(self.kind.factory, layout),
        )
        chances, asked = np.zeros(mdp.available.shape), np.zeros(mdp.states, bool)
        after, frontier = mdp.outcomes.next_state.reshape(chances.shape), mdp.starts
        size = max(1, BYTES_AT_ONCE // prod(self.kind.encoding.observations.space.shape or ()))
        while len(frontier):
            for states in np.array_split(frontier, -(-len(frontier) // size)):
                chances[states], asked[states] = ask(observe(keys[states]), None), True
            # One that rules nothing out goes everywhere, so the rest can be asked about at once.
            possible = chances[frontier] > 0
            reached = np.arange(mdp.states) if possible.all() else after[frontier][possible]
            frontier = np.unique(reached[~asked[reached]])
        chances[~asked, 0] = 1
        return mdp, chances

    def runner_policy(self, policy: Policy | Floats, layout: int) -> RunnerPolicy:
        """Return a driver for a function, or for a Q-table of this one layout."""
        if isinstance(policy, Adapter):
            policy.reset()
        if callable(policy):
            return observing(policy)
        mdp, keys = course_mdp(self.kind.factory, layout)
        return by_state(keys, mdp.greedy(policy))


DRAWS_AND_REMEMBERS = "The policy is random and sees where it has been, so it has no exact value."


def _tabulated(batch: Batch, played: Trace, slot: int) -> tuple[int, Mdp, Ints]:
    mdp, keys = slot_mdp(batch, slot)
    return int(batch.numbers[slot]), mdp, played.policy(slot, keys)


def _as_episode(batch: Batch, played: Trace, slot: int) -> tuple[int, Mdp, Script]:
    actions = played.actions[: played.lengths[slot], slot]
    return int(batch.numbers[slot]), slot_mdp(batch, slot).mdp, Script(actions)
