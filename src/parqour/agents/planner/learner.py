"""The planner's training loop: plan, play, remember what was not foreseen, and fit the model."""

from collections.abc import Iterator
from copy import deepcopy

import numpy as np

from parqour._util.arrays import Bools, Ints, Weights
from parqour._util.serialisation import Tree, fill, generator_state, set_generator
from parqour._util.threads import in_threads
from parqour.agents.history import History, record
from parqour.agents.planner.exploring import Played, play_round
from parqour.agents.planner.memory import Hops, PlannerMemory
from parqour.agents.planner.model import (
    ENDING,
    blank_model,
    predict_each,
    predictor_for,
    stored_model,
    widened,
    with_causes,
)
from parqour.agents.planner.objective import Objective
from parqour.agents.planner.planning import Plan
from parqour.agents.planner.prices import NO_BILLS, fitted_prices, itemised
from parqour.agents.planner.scene import Scene, Y, read_scene, read_state, state_sizes
from parqour.agents.planner.searching import best_route, guide_for, keeping_to
from parqour.agents.planner.settings import PlannerSettings
from parqour.agents.planner.time_limit import plan_in_time
from parqour.envs.base import Slots
from parqour.envs.layouts import training_layouts
from parqour.mdp.terminations import GOAL
from parqour.worlds.course.rules.block_planes import Planes

FIRST_ROUND, GROWTH = 16, 1 / 3  # A round has this share of the episodes so far, up to its limit.
EPISODES_PER_LAYOUT = 16  # Planning on a layout costs as much as playing that many on it.
# It has settled once it has met no surprise for so many times the steps that it took to meet the
# last one, and for so many steps at least.
PATIENCE, LEAST_QUIET = 2, 60_000


class PlannerLearner:
    device, diverged = "cpu", False

    def __init__(
        self, slots: Slots, planes: Planes, objective: Objective, settings: PlannerSettings
    ) -> None:
        self.slots, self.planes, self.objective, self.settings = slots, planes, objective, settings
        self.memory, self.model = PlannerMemory.empty(), blank_model(int(slots.action_space.n))
        self.bills = NO_BILLS
        self.history, self.steps, self.loss = History(), 0, float("nan")
        self.surprised = 0  # The steps at the end of the last round that held a surprise.
        self.random = np.random.default_rng([settings.seed, 2])
        self._resume_from: Tree | None = None

    @property
    def epsilon(self) -> float:
        return self.settings.epsilon_after(self.steps)

    @property
    def _is_settled(self) -> bool:
        """A finish that it has not found yet is a surprise that is still to come."""
        is_quiet = self.steps - self.surprised >= max(LEAST_QUIET, PATIENCE * self.surprised)
        return self.settings.until_settled and is_quiet and self._knows_a_finish

    @property
    def _knows_a_finish(self) -> bool:
        return GOAL in self.model.outcomes[:, ENDING]

    def run(self) -> Iterator[None]:
        steps, episodes = self.settings.steps or np.inf, self.settings.episodes or np.inf
        while self.steps < steps and self.history.episodes < episodes and not self._is_settled:
            before = self._state()
            scenes, played = self._play()
            allowed = np.count_nonzero(played.episode < episodes - self.history.episodes)
            used = int(min(allowed, steps - self.steps))
            # A larger budget plays a round that was cut short again, and so gives the same run.
            self._resume_from = before if used < len(played.episode) else None
            hops = played.hops.take(within := played.step_of_hop < used)
            model = self.model
            if self.objective.itemised:
                hops = self._learn_prices(hops, played.touched[within])
            self._learn(scenes, hops)
            self._keep_score(played, used)
            if self.loss or not np.array_equal(model.prices, self.model.prices):
                self.surprised = self.steps
            yield

    def _play(self) -> tuple[list[Scene], Played]:
        settings, slots = self.settings, self.slots
        episodes = min(max(FIRST_ROUND, int(GROWTH * self.history.episodes)), slots.count)
        count = max(1, min(settings.round_layouts, episodes // EPISODES_PER_LAYOUT))
        layouts = training_layouts(settings.layout, settings.train_layouts)
        numbers = layouts.start + self.random.integers(len(layouts), size=count)
        slots.start(np.arange(slots.count), {"layout": np.resize(numbers, slots.count)})
        # Until it knows of a finish it acts at random, and so has no time limit to keep to.
        objective = self.objective._replace(timed=self.objective.timed and self._knows_a_finish)
        guide, allowed = guide_for(self.model, objective), np.ones(len(self.model.beats), bool)

        def think(observation: np.ndarray) -> tuple[Scene, Plan]:
            scene = read_scene(observation, self.planes, self.objective)
            made = plan_in_time(self.model, scene, read_state(observation), objective)
            route = best_route(self.model, guide, scene, objective, allowed)
            return scene, keeping_to(route, made)

        scenes, plans = map(
            list, zip(*in_threads(think, slots.observe(np.arange(count))), strict=True)
        )
        return scenes, play_round(slots, episodes, scenes, plans, self.epsilon, self.random)

    def _learn_prices(self, hops: Hops, touched: Ints) -> Hops:
        """Fit what glides pay for each kind of block, and return the hops for the trees."""
        outcome, bills = itemised(hops.outcome, touched)
        known, self.bills = self.bills, np.unique(np.vstack([self.bills, bills]), axis=0)
        if len(self.bills) > len(known):
            self.model = self.model._replace(prices=fitted_prices(self.bills))
        return hops._replace(outcome=outcome)

    def _learn(self, scenes: list[Scene], hops: Hops) -> None:
        self.model = with_causes(self.model, hops.cause)
        wrong = self._mistakes(scenes, hops)
        self.loss = float(wrong.mean())
        # A hop that is repeated teaches nothing new.
        sizes = (len(scenes), *state_sizes(scenes[0])[Y:], len(self.model.roots))
        keys = np.ravel_multi_index((hops.scene, *hops.state.T[Y:], hops.cause), sizes)
        distinct = np.unique(keys, return_index=True)[1]
        rank = self.random.random(len(distinct)) - wrong[distinct]
        self.memory = self.memory.added(scenes, hops.take(distinct), rank, self.settings.memory)
        if wrong.any():
            self.model = self.memory.fit(self.model, np.unique(hops.cause[wrong]))

    def _mistakes(self, scenes: list[Scene], hops: Hops) -> Bools:
        predicted = np.empty(len(hops.cause), np.int64)
        for index, scene in enumerate(scenes):
            own = np.flatnonzero(hops.scene == index)
            predictor = predictor_for(self.model, scene)
            predicted[own] = predict_each(predictor, hops.state[own], hops.cause[own])
        return (self.model.outcomes[predicted] != hops.outcome).any(axis=1)

    def _keep_score(self, played: Played, used: int) -> None:
        """Record the episodes that ended within the first `used` steps."""
        ends = np.cumsum(lengths := np.bincount(played.episode))
        finished = (played.termination[ends - 1] == GOAL) & (ends <= used)
        totals, collisions = (
            np.bincount(played.episode, x) for x in (played.reward, played.collisions)
        )
        rows, tally, epsilon = self.history.rows, self.history.tally, self.epsilon
        for one in np.flatnonzero(ends <= used):
            figures = (totals[one], int(lengths[one]), bool(finished[one]), int(collisions[one]))
            record(rows, tally, self.steps + int(ends[one]), *figures, epsilon, self.loss)
        self.steps += used

    def weights(self) -> Weights:
        return deepcopy(self.model._asdict())

    def snapshot(self) -> Tree:
        return self._resume_from or self._state()

    def _state(self) -> Tree:
        return {
            "memory": vars(self.memory),
            "model": self.model._asdict(),
            "bills": self.bills,
            "random": generator_state(self.random),
            "steps": self.steps,
            "loss": self.loss,
            "surprised": self.surprised,
            "rows": self.history.rows.copy(),
            "tally": self.history.tally.copy(),
        }

    def restore(self, snapshot: Tree) -> None:
        memory = snapshot["memory"]
        self.memory = PlannerMemory(**memory | {"outcomes": widened(memory["outcomes"])})
        self.model = stored_model(snapshot["model"])
        self.bills = snapshot.get("bills", NO_BILLS)
        self.steps, self.loss = int(snapshot["steps"]), float(snapshot["loss"])
        self.surprised = int(snapshot.get("surprised", self.steps))
        set_generator(self.random, snapshot["random"])
        fill({"rows": self.history.rows, "tally": self.history.tally}, snapshot)
