"""The best route from the start, by best-first search through the learned model.

It visits far fewer states than a whole plan. Its bound comes from the model's own leaves.
"""

from math import prod
from typing import NamedTuple

import numpy as np

from parqour._util.arrays import Bools, Floats, Ints
from parqour._util.compiled import kernel
from parqour.agents.planner.model import (
    BEATS,
    ENDING,
    FELL,
    REWARD,
    SOUTH,
    YES,
    DynamicsModel,
    Predictor,
    predictor_for,
    tree_of,
)
from parqour.agents.planner.objective import Objective
from parqour.agents.planner.planning import Plan, Steps, expected_step, in_order, key_of
from parqour.agents.planner.scene import PHASE, STAGE, Scene, X, Y, Z, start_of, state_sizes
from parqour.mdp import best_first
from parqour.mdp.best_first import DONE, Frontier, begin, frontier_for, offer, offer_ending, take
from parqour.mdp.terminations import FAIL, GOAL, RUNNING
from parqour.worlds.course.optimism import optimistic_values
from parqour.worlds.course.rules.state import NONE


class Guide(NamedTuple):
    values: Floats  # [stages, rows]: the most that the model could yet give
    if_cut_off: float  # The most that it could give an episode that does not end in time.


def guide_for(model: DynamicsModel, objective: Objective) -> Guide | None:
    """Return None unless every hop that goes on is a cost, so that a search is sound.

    Each row to the south costs at least c = min(-reward / rows) over the leaves that go south.
    """
    trees = (tree_of(model, cause) for cause in range(len(model.roots)))
    children = (np.append(nodes[:, YES:], root) for root, nodes in trees)
    leaves = [model.outcomes[~one[one < 0]] for one in children]
    hops, firsts = np.vstack(leaves), np.vstack(leaves[BEATS : BEATS + len(model.beats)])
    goes_on = hops[np.isin(hops[:, ENDING], (RUNNING, FELL))]
    gains = max(goes_on[:, REWARD].max(initial=0), model.prices.max())
    if gains > 0 or objective.gamma < 1 or not objective.timed:
        return None
    southward = goes_on[goes_on[:, SOUTH] > 0]
    row_cost = min(-southward[:, REWARD] / southward[:, SOUTH], default=0.0)
    goals = hops[hops[:, ENDING] == GOAL]
    finish = (goals[:, REWARD] + row_cost * goals[:, SOUTH].clip(1)).max(initial=-np.inf)
    failure = hops[hops[:, ENDING] == FAIL, REWARD].max(initial=0)
    cheapest = firsts[np.isin(firsts[:, ENDING], (RUNNING, FELL)), REWARD].max(initial=-np.inf)
    return Guide(
        optimistic_values(objective.to_gain, row_cost * objective.rows_left, finish, failure),
        objective.to_gain[0] + objective.horizon * cheapest,
    )


def best_route(
    model: DynamicsModel, guide: Guide | None, scene: Scene, objective: Objective, allowed: Bools
) -> Steps | None:
    """Return None if there is none, or if the time limit might change it."""
    if guide is None or NONE in (start := start_of(scene)):
        return None
    frontier = frontier_for(prod(state_sizes(scene)), len(allowed))
    tools = frontier, np.array(start, np.int32), np.flatnonzero(allowed)
    route = np.empty((2, min(objective.horizon, len(frontier.nodes))), np.int64)
    steps = _search(predictor_for(model, scene), scene, objective, guide, *tools, route)
    keys, actions = route[:, :steps][:, ::-1].copy()
    return (keys, actions) if steps else None


def keeping_to(route: Steps | None, made: Plan) -> Plan:
    """Give a plan the route's choices among equals, so that all who ask get the same policy."""
    if route is not None:
        keys, actions = in_order(*route)
        mine = np.flatnonzero(np.isin(made.graph.keys, keys, kind="table"))
        made.actions[mine] = actions[keys.searchsorted(made.graph.keys[mine])]
    return made


@kernel
def _search(
    predictor: Predictor,
    scene: Scene,
    objective: Objective,
    guide: Guide,
    frontier: Frontier,
    at: Ints,
    actions: Ints,
    route: Ints,
) -> int:
    """Search from `at`. Write the `route` backwards, and return its steps; or 0 if it has none."""
    nodes, (phases, rows, columns) = frontier.nodes, scene.columns.shape
    begin(frontier, key_of(scene, at[STAGE], at[Y], at[Z], at[X], at[PHASE]), guide.if_cut_off)
    node = take(frontier)
    while node >= 0:
        key, at[PHASE] = divmod(nodes[node].key, phases)
        key, at[X] = divmod(key, columns)
        key, at[Z] = divmod(key, rows)
        at[STAGE], at[Y] = divmod(key, scene.features.shape[1])
        phase = at[PHASE] + 1 if at[PHASE] + 1 < phases else 0
        for index in range(len(actions)):
            action = actions[index]
            stage, y, z, x, ending, reward = expected_step(
                predictor, scene, objective, at, action, phase
            )
            if ending == RUNNING:
                key = key_of(scene, stage, y, z, x, phase)
                offer(frontier, node, key, reward, guide.values[stage, z], action)
            else:
                offer_ending(frontier, node, reward, action)
        node = take(frontier)
    last, steps = nodes[best_first.ENDING], 0
    while node == DONE and last.parent != DONE:
        if steps == route.shape[1]:
            return 0
        route[0, steps], route[1, steps] = nodes[last.parent].key, last.note
        last, steps = nodes[last.parent], steps + 1
    return steps
