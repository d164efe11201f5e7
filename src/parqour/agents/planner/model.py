"""The learned model: for each action, a decision tree from a neighbourhood to an outcome."""

from typing import NamedTuple

import numpy as np

from parqour.agents.planner.scene import FEATURES, PHASE, Bytes, Scene, X, Y, Z, with_margin
from parqour.arrays import Floats, Ints
from parqour.compiled import compiled, inlined
from parqour.worlds.schema import FAIL, GOAL

# Columns of an outcome. ENDING is a termination code or FELL. REWARD leaves checkpoints out.
UP, SOUTH, EAST, ENDING, REWARD = range(5)
FELL = max(GOAL, FAIL) + 1
# Columns of a node: has the cell at the first three, from the runner, this value of a feature?
LATER, ROW, COLUMN, FEATURE, VALUE, YES, NO = range(7)


class Model(NamedTuple):
    """A root or a child below 0 is a leaf, which predicts outcome ~child."""

    roots: Ints  # int32 [actions]
    nodes: Ints  # int32 [nodes, 7]
    outcomes: Floats  # [outcomes, 5]


class Predictor(NamedTuple):
    """A model on one scene, with each test worked down to two look-ups."""

    columns: Ints  # The scene's, with a margin that keeps every test inside it.
    features: Bytes  # The scene's, flattened.
    margin: int
    stride: int  # From one kind of column to the next, in `features`.
    roots: Ints
    nodes: Ints  # int32 [nodes, 5]: an offset in `columns`, and then FEATURE to NO
    outcomes: Floats


def blank_model(actions: int) -> Model:
    """Return the model that expects nothing to happen."""
    return Model(np.full(actions, ~0, np.int32), np.zeros((0, 7), np.int32), np.zeros((1, 5)))


def predictor_for(model: Model, scene: Scene) -> Predictor:
    margin = int(abs(model.nodes[:, ROW : COLUMN + 1]).max(initial=0))
    columns, nodes = with_margin(scene, margin), model.nodes[:, COLUMN:].copy()
    nodes[:, 0] += (model.nodes[:, LATER] * columns.shape[1] + model.nodes[:, ROW]) * columns.shape[
        2
    ]
    features, stride = scene.features.reshape(-1), scene.features[0].size
    return Predictor(columns, features, margin, stride, model.roots, nodes, model.outcomes)


@inlined
def predict(predictor: Predictor, state: Ints, action: int) -> int:
    """Return the number of the outcome."""
    _, rows, width = predictor.columns.shape
    cell = (state[PHASE] * rows + state[Z] + predictor.margin) * width + state[X] + predictor.margin
    nodes, node, level = predictor.nodes, predictor.roots[action], state[Y] * FEATURES
    while node >= 0:
        at = np.uint64(node)  # Unsigned, to spare each look-up the check for a negative index.
        kind = predictor.columns.flat[np.uint64(cell + nodes[at, 0])]
        found = predictor.features[np.uint64(kind * predictor.stride + level + nodes[at, 1])]
        node = nodes[at, 3] if found == nodes[at, 2] else nodes[at, 4]
    return ~node


@compiled
def predict_each(predictor: Predictor, states: Ints, actions: Ints) -> Ints:
    predicted = np.empty(len(states), np.int64)
    for index in range(len(states)):
        predicted[index] = predict(predictor, states[index], actions[index])
    return predicted
