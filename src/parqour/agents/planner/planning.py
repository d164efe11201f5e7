"""Bellman backups through the learned model, over the states that it says can be reached."""

from math import prod
from typing import NamedTuple, TypeAlias

import numpy as np

from parqour._util.arrays import Bools, Floats, Ints
from parqour._util.compiled import compiled, inlined, kernel
from parqour.agents.planner.model import (
    EAST,
    ENDING,
    FELL,
    GOES_ON,
    HALF,
    HIGH_KINDS,
    LOW_KINDS,
    REWARD,
    SOUTH,
    TIME_PASSING,
    UP,
    DynamicsModel,
    Predictor,
    beat_of,
    going_on,
    predict,
    predictor_for,
)
from parqour.agents.planner.objective import Objective
from parqour.agents.planner.scene import PHASE, STAGE, Scene, X, Y, Z, state_sizes
from parqour.mdp.terminations import FAIL, GOAL, RUNNING
from parqour.mdp.value_iteration import value_iteration
from parqour.worlds.course.rules.state import NONE

Steps: TypeAlias = tuple[Ints, Ints]  # Some states' keys, and the action for each.


class Graph(NamedTuple):
    """The model's steps among the states, which are in breadth-first order from the roots."""

    states: Ints  # int32 [states, 5]
    keys: Ints  # [states]: each as one number
    reached_by: Ints  # [states]: the state * actions + action that first led there, or NONE
    next_state: Ints  # [states, actions]; minus the termination code where the episode ends
    reward: Floats  # [states, actions]


class Plan(NamedTuple):
    graph: Graph
    values: Floats  # [states]: max_a Q(s, a)
    actions: Ints  # [states]: argmax_a Q(s, a)

    @property
    def sees_goal(self) -> bool:
        return bool((self.graph.next_state == -GOAL).any())

    @property
    def steps(self) -> Steps:
        return self.graph.keys, self.actions

    def route(self, most: int) -> Steps:
        """Follow it from its first root, for up to so many steps."""
        states, state = dict[int, None](), 0
        while state >= 0 and state not in states and len(states) < most:
            states[state], state = None, self.graph.next_state[state, self.actions[state]]
        return self.graph.keys[[*states]], self.actions[[*states]]


def in_order(keys: Ints, actions: Ints) -> Steps:
    order = keys.argsort()
    return keys[order].astype(np.int32), actions[order].astype(np.int8)


def plan(
    model: DynamicsModel,
    scene: Scene,
    roots: Ints,
    objective: Objective,
    allowed: Bools | None = None,
) -> Plan:
    """Plan from each of `roots`, [roots, 5], with the `allowed` ones of the actions."""
    graph = _graph_of(model, scene, roots, objective)
    if allowed is not None:
        graph.reward[:, ~allowed] = -np.inf
    steps, sweeps = (graph.next_state, graph.reward), max(2, objective.horizon)
    values, actions, settled = value_iteration(*steps, objective.gamma, sweeps)
    if not settled and objective.gamma == 1:
        # A loop gains reward. This discount values a lap for ever as the time limit would.
        values, actions, _ = value_iteration(*steps, 1 - 1 / sweeps, sweeps)
    return Plan(graph, values, actions)


def _graph_of(model: DynamicsModel, scene: Scene, roots: Ints, objective: Objective) -> Graph:
    predictor, keys = predictor_for(model, scene), prod(state_sizes(scene))
    room, actions = min(keys, len(roots) + 2 * scene.columns.size), len(model.beats)
    while True:
        graph = Graph(
            np.empty((room, 5), np.int32),
            np.empty(room, np.int32),
            np.empty(room, np.int32),
            np.empty((room, actions), np.int32),
            np.empty((room, actions)),
        )
        graph.states[: len(roots)] = roots
        state_of = np.zeros(keys, np.int32)
        if found := _search(predictor, scene, objective, len(roots), state_of, graph):
            return Graph._make(array[:found] for array in graph)
        room = min(keys, 4 * room)


@kernel
def _search(
    predictor: Predictor,
    scene: Scene,
    objective: Objective,
    roots: int,
    state_of: Ints,
    graph: Graph,
) -> int:
    """Fill `graph` from its first `roots` states. Return how many there are, or 0 if too many.

    `state_of` starts zeroed, and holds each key's state plus 1.
    """
    for root in range(roots):
        at = graph.states[root]
        key = key_of(scene, at[STAGE], at[Y], at[Z], at[X], at[PHASE])
        state_of[key], graph.keys[root], graph.reached_by[root] = root + 1, key, NONE
    done, found, actions = 0, roots, len(predictor.beats)
    while done < found:
        at = graph.states[done]
        phase = at[PHASE] + 1 if at[PHASE] + 1 < len(scene.columns) else 0
        for action in range(actions):
            passed, y, z, x, ending, reward = expected_step(
                predictor, scene, objective, at, action, phase
            )
            graph.reward[done, action] = reward
            key = key_of(scene, passed, y, z, x, phase)
            if ending == RUNNING and not state_of[key]:
                if found == len(graph.keys):
                    return 0
                new = graph.states[found]
                new[STAGE], new[Y], new[Z], new[X], new[PHASE] = passed, y, z, x, phase
                graph.keys[found], graph.reached_by[found] = key, done * actions + action
                found = state_of[key] = found + 1
            graph.next_state[done, action] = state_of[key] - 1 if ending == RUNNING else -ending
        done += 1
    return found


@inlined
def expected_step(
    predictor: Predictor, scene: Scene, objective: Objective, at: Ints, action: int, after: int
) -> tuple[int, int, int, int, int, float]:
    """Chain a step's hops. Return the stage, y, z, x, the termination and the reward."""
    (_, rows, columns), levels = scene.columns.shape, scene.features.shape[1]
    stage, y, z, x = at[STAGE] + 0, at[Y] + 0, at[Z] + 0, at[X] + 0  # As int64.
    reward, beats, fell = 0.0, predictor.beats[action], False
    for beat in range(beats + 1):
        if fell and beat < beats:
            continue
        phase, paid = at[PHASE] + 0, np.int64(0)
        cause = beat_of(action, beat, len(predictor.beats)) if beat < beats else TIME_PASSING
        for _ in range(rows + columns):
            outcome = predictor.outcomes[predict(predictor, y, z, x, phase, cause)]
            up, south, east = int(outcome[UP]), int(outcome[SOUTH]), int(outcome[EAST])
            if not (0 < y + up < levels and 0 <= z + south < rows and 0 <= x + east < columns):
                up = south = east = 0
            stage, gained = _passing(scene, objective, stage, z, x, south, east)
            y, z, x, reward = y + up, z + south, x + east, reward + outcome[REWARD] + gained
            kinds = int(outcome[LOW_KINDS]) | int(outcome[HIGH_KINDS]) << HALF
            if kinds:
                reward += _price_of(predictor, int(kinds & ~paid))
                paid |= kinds
            ending = int(outcome[ENDING])
            if ending == FELL:
                place, fell = scene.respawns[stage], True
                if place[0] == NONE:
                    return stage, y, z, x, FAIL, reward
                y, z, x = place[0], place[1], place[2]
            elif ending != RUNNING:
                return stage, y, z, x, ending, reward
            if not (outcome[GOES_ON] and (south or east)):
                break
            cause, phase = going_on(south, east), phase if beat < beats else after
    return stage, y, z, x, RUNNING, reward


@inlined
def _price_of(predictor: Predictor, kinds: int) -> float:
    price = 0.0
    for kind in range(len(predictor.prices)):
        price += predictor.prices[kind] * (kinds >> kind & 1)
    return price


@inlined
def _passing(
    scene: Scene, objective: Objective, stage: int, z: int, x: int, south: int, east: int
) -> tuple[int, float]:
    """Return the stage and the checkpoints' reward after a hop, which is taken to be straight."""
    gained, cells = 0.0, max(abs(south), abs(east))
    for cell in range(1, cells + 1):
        over = (
            (z + south, x + east)
            if cell == cells
            else (z + cell * south // cells, x + cell * east // cells)
        )
        passing = objective.passing[stage, scene.zones[over]]
        stage, gained = passing.stage, gained + passing.reward
    return stage, gained


@inlined
def key_of(scene: Scene, passed: int, y: int, z: int, x: int, phase: int) -> int:
    """As np.ravel_multi_index, with `state_sizes`."""
    phases, rows, columns = scene.columns.shape
    return (((passed * scene.features.shape[1] + y) * rows + z) * columns + x) * phases + phase


@compiled
def route_to(reached_by: Ints, actions: int, state: int) -> Ints:
    """Return the fewest actions that lead from a root to a state, by the model."""
    route = []
    while reached_by[state] != NONE:
        state, action = divmod(reached_by[state], actions)
        route.append(action)
    return np.array(route, np.int64)[::-1]
