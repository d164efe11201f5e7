"""The learned model: decision trees from a neighbourhood to the outcome of a hop.

A step is a few hops, each from one touch of the ground to the next. Learning hops, and not whole
steps, lets rules that were learned apart be put together. A hop's cause chooses its tree.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from parqour._util.arrays import Floats, Ints, Weights
from parqour._util.compiled import compiled, inlined
from parqour.agents.planner.scene import FEATURES, PHASE, Bytes, Scene, X, Y, Z, with_margin
from parqour.mdp.terminations import FAIL, GOAL
from parqour.worlds.course.blocks import MAX_BLOCKS

# Columns of an outcome. ENDING is a termination code or FELL. REWARD leaves checkpoints out.
# With GOES_ON, another hop follows in the same direction.
# Hops that go on from one another are a glide, which pays once for each kind of block that it
# touches. So such a hop has those kinds, as a set in two halves, in place of their rewards.
UP, SOUTH, EAST, ENDING, REWARD, GOES_ON, LOW_KINDS, HIGH_KINDS = range(OUTCOME := 8)
HALF = MAX_BLOCKS // 2
FELL = max(GOAL, FAIL) + 1
# Columns of a node: has the cell at the first three, from the runner, this value of a feature?
LATER, ROW, COLUMN, FEATURE, VALUE, YES, NO = range(7)
# Causes. The first nine are going on in each direction, of which the middle one has none, and so
# stands for time passing. The rest are each action's first beat, then each one's second, and so on.
TIME_PASSING, BEATS = 4, 9


class DynamicsModel(NamedTuple):
    """A root or a child below 0 is a leaf, which predicts outcome ~child."""

    roots: Ints  # int32 [causes]
    nodes: Ints  # int32 [nodes, 7]
    outcomes: Floats  # [outcomes, OUTCOME]
    beats: Ints  # [actions]: the most hops that each has been seen to start
    prices: Floats  # [MAX_BLOCKS]: what a glide gets from each kind. Air stands for a fall.


class Predictor(NamedTuple):
    """A model on one scene, with each test worked down to two look-ups."""

    columns: Ints  # The scene's, with a margin that keeps every test inside it.
    features: Bytes  # The scene's, flattened.
    margin: int
    stride: int  # From one kind of column to the next, in `features`.
    roots: Ints
    nodes: Ints  # int32 [nodes, 5]: an offset in `columns`, and then FEATURE to NO
    outcomes: Floats
    beats: Ints
    prices: Floats


@register_jitable
def going_on(south: Any, east: Any) -> Any:
    """Return the cause of a hop that follows one which went so far."""
    return TIME_PASSING + 3 * np.sign(south) + np.sign(east)


@register_jitable
def beat_of(action: Any, beat: Any, actions: int) -> Any:
    """Return the cause of a hop that an action starts."""
    return BEATS + beat * actions + action


def blank_model(actions: int) -> DynamicsModel:
    """Return the model that expects nothing to happen."""
    roots, nodes = np.full(BEATS + actions, ~0, np.int32), np.zeros((0, 7), np.int32)
    outcomes, beats = np.zeros((1, OUTCOME)), np.ones(actions, np.int64)
    return DynamicsModel(roots, nodes, outcomes, beats, np.zeros(MAX_BLOCKS))


def stored_model(stored: Weights) -> DynamicsModel:
    """Under rules 2 a glide's reward was all in its last hop, so there were no kinds or prices."""
    arrays = {"prices": np.zeros(MAX_BLOCKS), **stored, "outcomes": widened(stored["outcomes"])}
    return DynamicsModel._make(arrays[name] for name in DynamicsModel._fields)


def widened(outcomes: np.ndarray) -> Floats:
    return np.pad(outcomes, ((0, 0), (0, OUTCOME - outcomes.shape[1])))


def with_causes(model: DynamicsModel, causes: Ints) -> DynamicsModel:
    """Return the model with a tree for each of `causes`, blank if it is new."""
    beat, action = np.divmod(np.unique(causes[causes >= BEATS]) - BEATS, len(model.beats))
    beats = model.beats.copy()
    np.maximum.at(beats, action, beat + 1)
    added = BEATS + len(beats) * beats.max() - len(model.roots)
    return model._replace(roots=np.pad(model.roots, (0, added), constant_values=~0), beats=beats)


def tree_of(model: DynamicsModel, cause: int) -> tuple[int, Ints]:
    """Return one cause's root and nodes, numbered from 0."""
    if (root := model.roots[cause]) < 0:
        return root, model.nodes[:0]
    end = model.roots[model.roots > root].min(initial=len(model.nodes))
    return 0, _shifted(model.nodes[root:end], -root)


def joined_trees(grown: list[tuple[int, Ints]]) -> tuple[Ints, Ints]:
    firsts = np.cumsum([0, *(len(nodes) for _, nodes in grown)])
    roots = [root if root < 0 else first for (root, _), first in zip(grown, firsts, strict=False)]
    nodes = [_shifted(nodes, first) for (_, nodes), first in zip(grown, firsts, strict=False)]
    return np.array(roots, np.int32), np.concatenate(nodes).astype(np.int32)


def _shifted(nodes: Ints, by: int) -> Ints:
    shifted = nodes.copy()
    shifted[:, YES:] += by * (nodes[:, YES:] >= 0)
    return shifted


def predictor_for(model: DynamicsModel, scene: Scene) -> Predictor:
    margin = int(abs(model.nodes[:, ROW : COLUMN + 1]).max(initial=0))
    columns, nodes = with_margin(scene, margin), model.nodes[:, COLUMN:].copy()
    nodes[:, 0] += (model.nodes[:, LATER] * columns.shape[1] + model.nodes[:, ROW]) * columns.shape[
        2
    ]
    features, stride = scene.features.reshape(-1), scene.features[0].size
    learned = model.roots, nodes, model.outcomes, model.beats, model.prices
    return Predictor(columns, features, margin, stride, *learned)


@inlined
def predict(predictor: Predictor, y: int, z: int, x: int, phase: int, cause: int) -> int:
    """Return the number of the outcome."""
    _, rows, width = predictor.columns.shape
    cell = (phase * rows + z + predictor.margin) * width + x + predictor.margin
    nodes, node, level = predictor.nodes, predictor.roots[cause], y * FEATURES
    while node >= 0:
        at = np.uint64(node)  # Unsigned, to spare each look-up the check for a negative index.
        kind = predictor.columns.flat[np.uint64(cell + nodes[at, 0])]
        found = predictor.features[np.uint64(kind * predictor.stride + level + nodes[at, 1])]
        node = nodes[at, 3] if found == nodes[at, 2] else nodes[at, 4]
    return ~node


@compiled
def predict_each(predictor: Predictor, states: Ints, causes: Ints) -> Ints:
    predicted = np.empty(len(states), np.int64)
    for index in range(len(states)):
        at = states[index]
        predicted[index] = predict(predictor, at[Y], at[Z], at[X], at[PHASE], causes[index])
    return predicted
