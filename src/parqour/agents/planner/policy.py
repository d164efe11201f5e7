"""The planner's greedy policy: a function of the observation, which remembers its plans."""

from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64

from parqour._util.arrays import Bools, Floats, Ints, Weights
from parqour._util.threads import in_threads
from parqour.agents.planner.model import stored_model
from parqour.agents.planner.objective import objective_of
from parqour.agents.planner.planning import in_order, plan
from parqour.agents.planner.scene import (
    PHASE,
    STAGE,
    Bytes,
    Scene,
    read_phase,
    read_scene,
    read_state,
    start_of,
    state_sizes,
)
from parqour.agents.planner.searching import best_route, guide_for, keeping_to
from parqour.agents.planner.time_limit import plan_in_time
from parqour.agents.policy import TrainedPolicy
from parqour.envs.spaces import Batchable
from parqour.worlds.course.kind import CourseKind
from parqour.worlds.course.rules.block_planes import ZONE
from parqour.worlds.kind import WorldKind

REMEMBERED_STATES = 50_000_000  # Of 5 bytes each.
ENTRY = 40  # What each remembered phase of a plan counts for among those.


class Beliefs(NamedTuple):
    """What a learned model expects of some states of a course. A state is as in `rules.keys`."""

    values: Floats  # [states], less the checkpoints' rewards that are still to come
    next_state: Ints  # [states, actions, 5]; it means nothing after termination
    reward: Floats  # [states, actions]
    termination: Ints  # [states, actions]


class Remembered(NamedTuple):
    """A plan's keys in order with the action for each, and the phase of it that is being seen."""

    keys: Ints
    actions: Ints
    sizes: tuple[int, ...]
    phase: int

    def action(self, state: tuple[int, ...]) -> int | None:
        key = 0
        for number, size in zip((*state[:PHASE], self.phase), self.sizes, strict=True):
            key = key * size + number
        place = self.keys.searchsorted(np.int32(key))
        return self.actions[place] if place < len(self.keys) and self.keys[place] == key else None


class PlannerPolicy(TrainedPolicy):
    kind: CourseKind

    def __init__(self, kind: WorldKind, gamma: float, weights: Weights) -> None:
        """`kind` is a course with the planner's view."""
        super().__init__(kind)
        self.weights, self.objective = weights, objective_of(self.kind, gamma)
        self.model = stored_model(weights)
        self.guide = guide_for(self.model, self.objective)
        self._plans: dict[int, Remembered] = {}  # By the hash of all in view but the runners.
        self._held = 0

    def _checked(self, batch: Batchable) -> Bytes:
        observations = np.ascontiguousarray(batch, np.uint8)
        if observations.shape[1:] != self.kind.planes.shape:
            raise ValueError(f"this has shape {observations.shape}")
        return observations

    def act(self, batch: Batchable, mask: Bools | None) -> Ints:
        observations = self._checked(batch)
        masks = np.ones((len(observations), len(self.model.beats)), bool) if mask is None else mask
        return self._planned(observations, np.ascontiguousarray(masks))

    def q_values(self, batch: Batchable) -> Floats:
        """Q(s, a) = r + gamma V(s') in the model. Like Q*, it knows no time limit."""

        def backed_up(observation: Bytes) -> Floats:
            root = np.array([read_state(observation)])
            graph, values, _ = plan(self.model, self._scene(observation), root, self.objective)
            after = graph.next_state[0]
            return graph.reward[0] + self.objective.gamma * np.where(
                after < 0, 0, values[after.clip(0)]
            )

        return np.array([*in_threads(backed_up, self._checked(batch))])

    def beliefs(self, observation: Bytes, states: Ints) -> Beliefs:
        """Ask the model about `states` [states, 5] of the layout in view."""
        scene, asked = self._scene(observation), slice(len(states))
        graph, values, _ = plan(self.model, scene, states, self.objective)
        after = graph.next_state[asked]
        values = values[asked] - self.objective.to_come[states[:, STAGE]]
        return Beliefs(values, graph.states[after.clip(0)], graph.reward[asked], (-after).clip(0))

    def _planned(self, observations: Bytes, masks: Bools) -> Ints:
        if self._held > REMEMBERED_STATES:
            self._plans, self._held = {}, 0
        states = [*map(read_state, observations)]
        hashes = [self._hash(one, mask, 0) for one, mask in zip(observations, masks, strict=True)]
        actions = np.zeros(len(states), np.int64)

        def recall(index: int) -> bool:
            known = self._plans.get(hashes[index])
            if known is None or (action := known.action(states[index])) is None:
                return False
            actions[index] = action
            if (phases := known.sizes[PHASE]) > 1:  # The next step will show this plan a phase on.
                following = self._hash(observations[index], masks[index], 1)
                self._held += ENTRY * (following not in self._plans)
                self._plans[following] = known._replace(phase=(known.phase + 1) % phases)
            return True

        def think(index: int) -> Remembered:
            scene, state, allowed = self._scene(observations[index]), states[index], masks[index]
            route = best_route(self.model, self.guide, scene, self.objective, allowed)
            if route is None or np.ravel_multi_index(state, state_sizes(scene)) not in route[0]:
                made = plan_in_time(self.model, scene, state, self.objective, allowed)
                route = keeping_to(route, made).steps
            return Remembered(*in_order(*route), state_sizes(scene), 0)

        unknown = [index for index in range(len(states)) if not recall(index)]
        while unknown:  # One plan for each scene, which may well cover the other runners in it.
            firsts = list({hashes[index]: index for index in unknown}.values())
            for index, made in zip(firsts, in_threads(think, firsts), strict=True):
                self._plans[hashes[index]], self._held = made, self._held + len(made.keys) + ENTRY
            unknown = [index for index in unknown if not recall(index)]
        return actions

    def foresee(self, observations: Bytes) -> list[Ints]:
        """See `episodes.Foreseeing`."""
        allowed = np.ones(len(self.model.beats), bool)

        def think(observation: Bytes) -> Ints | None:
            state = read_state(observation)
            if state[STAGE] or read_phase(observation, self.kind.planes):
                return None
            if state != start_of(scene := self._scene(observation)):
                return None
            route = best_route(self.model, self.guide, scene, self.objective, allowed)
            if route is None:
                made = plan_in_time(self.model, scene, state, self.objective)
                route = made.route(self.objective.horizon)
            states = np.unravel_index(route[0], state_sizes(scene))
            return np.column_stack([*states[:PHASE], route[1]])

        routes = dict(enumerate(in_threads(think, observations)))
        if midway := [index for index, route in routes.items() if route is None]:
            for index, action in zip(midway, self.act(observations[midway], None), strict=True):
                routes[index] = np.array([[*read_state(observations[index])[:PHASE], action]])
        return [route for route in routes.values() if route is not None]

    def _hash(self, observation: Bytes, mask: Bools, later: int) -> int:
        """Hash the course as it will look `later` steps on, with the actions that are allowed."""
        planes = self.kind.planes
        cut = planes.movers + 2 * planes.mover_levels * later
        hasher = xxh3_64(mask.data)
        for first, end in ((ZONE, planes.movers), (cut, planes.phase), (planes.movers, cut)):
            hasher.update(observation[first:end].data)
        if planes.phase_digits:
            hasher.update(((read_phase(observation, planes) + later) % planes.steps).to_bytes(2))
        return hasher.intdigest()

    def _scene(self, observation: Bytes) -> Scene:
        return read_scene(observation, self.kind.planes, self.objective)

    def _on(self, kind: WorldKind) -> "PlannerPolicy":
        return PlannerPolicy(kind, self.objective.gamma, self.weights)
