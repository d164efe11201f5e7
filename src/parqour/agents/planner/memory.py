"""The hops that the planner replays, and fitting its model to them."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from parqour._util.arrays import Bools, Floats, Ints
from parqour._util.threads import in_threads
from parqour.agents.planner import trees
from parqour.agents.planner.model import (
    EAST,
    OUTCOME,
    SOUTH,
    TIME_PASSING,
    DynamicsModel,
    joined_trees,
    tree_of,
)
from parqour.agents.planner.scene import FEATURES, PHASE, Bytes, Scene, X, Y, Z, with_margin

UNSEEN = 0  # In a cell that was not yet part of the neighbourhood when a hop was stored.


class Hops(NamedTuple):
    """Hops in some scenes. Each array has one entry a hop."""

    scene: Ints
    state: Ints  # [hops, 5]
    cause: Ints
    outcome: Floats  # [hops, OUTCOME]

    def take(self, which: Bools | Ints | slice) -> "Hops":
        return Hops._make(array[which] for array in self)


@dataclass(frozen=True)
class PlannerMemory:
    """It keeps the hops that the model got wrong, and an even sample of the others.

    A cause's neighbourhood is the cells within one of wherever it has been seen to lead.
    """

    moves: Ints  # [moves, 3]: a cause, and how far south and east it has led
    window: Ints  # [places, 3]: steps later, rows and columns from the runner, for any cause
    looks: Bytes  # [looks, FEATURES]: the distinct columns, as seen from the runner's feet
    outcomes: Floats  # [outcomes, OUTCOME]: the distinct ones
    # One entry a hop.
    neighbourhood: Ints  # uint16 [hops, places] of looks
    cause: Ints
    outcome: Ints
    rank: Floats  # The lowest are kept.

    @classmethod
    def empty(cls) -> Self:
        none, triples = np.zeros(0, np.int64), np.zeros((0, 3), np.int64)
        looks, hops = np.zeros((1, FEATURES), np.uint8), np.zeros((0, 0), np.uint16)
        return cls(triples, triples, looks, np.zeros((1, OUTCOME)), hops, none, none, np.zeros(0))

    def added(self, scenes: list[Scene], hops: Hops, rank: Floats, capacity: int) -> Self:
        """Return the memory with `hops` in it too, less all but the `capacity` of lowest rank."""
        ranks = np.append(self.rank, rank)
        kept = np.ones(len(ranks), bool)
        if len(ranks) > capacity:
            kept[np.argpartition(ranks, capacity)[capacity:]] = False
        old, hops = kept[: len(self.rank)], hops.take(kept[len(self.rank) :])

        moved = np.column_stack([hops.cause, hops.outcome[:, [SOUTH, EAST]].astype(np.int64)])
        moves, _ = _numbered(self.moves, moved)
        window, _ = _numbered(self.window, _places_near(moves, len(scenes[0].columns) > 1))
        outcomes, outcome = _numbered(self.outcomes, hops.outcome)
        # Look UNSEEN stands apart from any real one.
        features = np.concatenate([scene.features for scene in scenes])
        looks, look_of = _numbered(self.looks[1:], features.reshape(-1, FEATURES))
        look_of = (look_of + 1).astype(np.uint16).reshape(features.shape[:2])

        neighbourhood = np.full((kept.sum(), len(window)), UNSEEN, np.uint16)
        neighbourhood[: old.sum(), : len(self.window)] = self.neighbourhood[old]
        neighbourhood[old.sum() :] = _looks_round(scenes, hops, window, look_of)
        return replace(
            self,
            moves=moves,
            window=window,
            looks=np.concatenate([self.looks[:1], looks]),
            outcomes=outcomes,
            neighbourhood=neighbourhood,
            cause=np.append(self.cause[old], hops.cause),
            outcome=np.append(self.outcome[old], outcome),
            rank=ranks[kept],
        )

    def fit(self, model: DynamicsModel, causes: Ints) -> DynamicsModel:
        """Return `model` with new trees for `causes`, which get all the stored hops right."""
        questions, answers = _questions_about(self.looks)
        grown = [tree_of(model, cause) for cause in range(len(model.roots))]

        def grow(cause: int) -> tuple[int, Ints]:
            hops, places = np.flatnonzero(self.cause == cause), self._places_of(cause)
            hops = hops[self.outcome[hops].argsort(kind="stable")]
            samples = self.neighbourhood.take(hops, axis=0).take(places, axis=1)
            root, nodes = trees.grow_tree(samples, self.outcome[hops], answers)
            cells = self.window[places[nodes[:, trees.PLACE]]]
            asked = questions[nodes[:, trees.QUESTION]]
            return root, np.hstack([cells, asked, nodes[:, trees.YES :]])

        tried = np.intersect1d(causes, self.cause).tolist()
        for cause, tree in zip(tried, in_threads(grow, tried), strict=True):
            grown[cause] = tree
        roots, nodes = joined_trees(grown)
        return model._replace(roots=roots, nodes=nodes, outcomes=self.outcomes)

    def _places_of(self, cause: int) -> Ints:
        """Return a cause's places in the window, likeliest to matter first.

        Where several explain the hops equally well, that makes a tree ask about the cells that
        the cause leads to, and not about one that always happened to go with them.
        """
        moves = self.moves[self.moves[:, 0] == cause]
        own = _places_near(moves, cause == TIME_PASSING and bool(self.window[:, 0].any()))
        from_an_end = abs(own[:, None, 1:] - moves[:, 1:]).sum(axis=2).min(axis=1)
        return _numbered(self.window, own[np.lexsort((abs(own).sum(axis=1), from_an_end))])[1]


def _places_near(moves: Ints, moving: bool) -> Ints:
    """Return [places, 3]: the cells within one of the box from the runner to each move's end."""
    cells = {
        (later, row, column)
        for south, east in {*map(tuple, moves[:, 1:].tolist())}
        for later in range(1 + moving)
        for row in range(min(0, south) - 1, max(0, south) + 2)
        for column in range(min(0, east) - 1, max(0, east) + 2)
    }
    return np.array(sorted(cells), np.int64).reshape(-1, 3)


def _numbered(table: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, Ints]:
    """Return `table` with any new ones of `rows` at its end, and the number of each row there."""
    both = np.concatenate([table, rows])
    whole_rows = both.view(f"V{both.itemsize * both.shape[1]}")[:, 0]
    _, first, which = np.unique(whole_rows, return_index=True, return_inverse=True)
    return both[np.sort(first)], first.argsort().argsort()[which[len(table) :]]


def _looks_round(scenes: list[Scene], hops: Hops, window: Ints, look_of: Ints) -> Ints:
    """Return [hops, places]. `look_of` is [all the scenes' kinds of column, level of the feet]."""
    margin, kinds = int(abs(window).max(initial=0)), [len(scene.features) for scene in scenes]
    columns = np.stack([with_margin(scene, margin) for scene in scenes])
    cells = (hops.scene, *(hops.state[:, [PHASE, Z, X]] + [0, margin, margin]).T)
    offsets = window @ np.array(columns.strides[1:]) // columns.itemsize
    around = columns.take(np.ravel_multi_index(cells, columns.shape)[:, None] + offsets)
    firsts = (np.cumsum(kinds) - kinds)[hops.scene]
    return look_of.take((around + firsts[:, None]) * look_of.shape[1] + hops.state[:, Y, None])


def _questions_about(looks: Bytes) -> tuple[Ints, Ints]:
    """Return each feature and value that tells some looks apart, and the answers for each look."""
    pairs = np.array([(f, value) for f in range(FEATURES) for value in np.unique(looks[1:, f])])
    answers = (looks[:, pairs[:, 0]] == pairs[:, 1]).astype(np.int32)
    answers[UNSEEN] = 0
    distinct = np.sort(np.unique(answers, axis=1, return_index=True)[1])
    return pairs[distinct], np.ascontiguousarray(answers[:, distinct])
