"""One-time rewards: each doubles the states, so as many are tracked as will fit."""

from typing import NamedTuple

import numpy as np

from parqour._util.arrays import Bools, Floats, Ints
from parqour._util.compiled import compiled
from parqour.mdp.mdp import Untracked
from parqour.worlds.mission.mdp.search import Explored

MAX_STATES = 300_000
TRIED = (62, 14, 10, 6, 3, 0)  # How many claims to track, until the states fit.


class Tracked(NamedTuple):
    """An MDP over pairs of a place and the claims made so far. Arrays are [states, actions]."""

    places: np.ndarray  # int [states]: the state that each was made from
    after: np.ndarray
    reward: np.ndarray  # Untracked gains never count here, and costs always do.
    untracked: Untracked | None
    exact: bool  # Whether the best route is sure to be the best under these rewards too.


def track(explored: Explored) -> Tracked:
    moves, claims = explored.moves, explored.claims
    pair = np.repeat(np.arange(moves.size), np.diff(moves["claims"].ravel(), prepend=0))
    # What is claimed only as the episode ends need not be remembered.
    lasting = ~moves["ends"].ravel()[pair]
    ids, first = np.unique(claims["id"][lasting], return_index=True)
    amounts = claims["amount"][lasting][first]
    ranked = np.lexsort((first, -abs(amounts), amounts < 0))
    place = ids.searchsorted(claims["id"])
    known = np.isin(claims["id"], ids)
    rank = np.append(ranked.argsort(), 0)[place]

    def summed(values: Floats, chosen: Bools) -> Floats:
        return (
            np.bincount(pair[chosen], values[chosen], moves.size).astype(float).reshape(moves.shape)
        )

    # Where claims only cost, a best route enters no place twice, so none need be remembered.
    forgetful = amounts.max(initial=0) <= 0 and _each_has_one_place(
        moves, pair[lasting], place[lasting]
    )
    after, ends = moves["after"].astype(np.int64), np.ascontiguousarray(moves["ends"])
    sure = moves["reward"] + summed(claims["amount"], ~known)
    for count in sorted({min(count, len(ids)) for count in TRIED}, reverse=True):
        count *= not (forgetful and count < len(ids))
        tracked, masks = known & (rank < count), np.zeros(moves.shape, np.int64)
        np.bitwise_or.at(masks.reshape(-1), pair[tracked], 1 << rank[tracked])
        places, successors, granted = (
            np.arange(len(moves)),
            after.clip(0).astype(np.int32),
            np.zeros(moves.shape),
        )
        if count:
            limit = max(MAX_STATES, len(moves))
            places, successors, granted = _unfold(
                after, ends, masks, amounts[ranked[:count]], limit
            )
        if len(places):
            break
    generous, exact = sure[places] + granted, forgetful or count == len(ids)
    if count == len(ids):
        return Tracked(places, successors, generous, None, exact)
    left = known & ~tracked
    charged = left.copy()
    if forgetful:  # A last move, such as a bump, may touch again what was paid for on arriving.
        arrivals = after.ravel()[pair[lasting]] * len(ids) + place[lasting]
        charged &= lasting | ~np.isin(pair // moves.shape[1] * len(ids) + place, arrivals)
    costs = summed(claims["amount"].clip(max=0), charged)[places]
    untracked = Untracked(
        generous,
        amounts[ranked[count:]],
        np.arange(moves.size, dtype=np.int32).reshape(moves.shape)[places],
        pair[left].searchsorted(np.arange(moves.size + 1)),
        rank[left] - count,
    )
    return Tracked(places, successors, generous + costs, untracked, exact)


def _each_has_one_place(moves: np.ndarray, pairs: Ints, claims: Ints) -> bool:
    after = moves["after"].ravel()[pairs]
    leaves = after != pairs // moves.shape[1]
    return len(np.unique(claims[leaves] * len(moves) + after[leaves])) == len(
        np.unique(claims[leaves])
    )


@compiled
def _unfold(
    after: np.ndarray, ends: np.ndarray, masks: np.ndarray, values: np.ndarray, limit: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Search (place, claimed) breadth first. The results are empty if there are over `limit`."""
    actions = after.shape[1]
    places, claimed = np.zeros(limit, np.int64), np.zeros(limit, np.int64)
    successors, granted = np.zeros((limit, actions), np.int32), np.zeros((limit, actions))
    numbers, state = {(0, 0): 0}, 0
    while state < len(numbers):
        place = places[state]
        for action in range(actions if after[place, 0] >= 0 else 0):
            fresh = masks[place, action] & ~claimed[state]
            for bit in range(len(values) if fresh else 0):
                granted[state, action] += values[bit] * (fresh >> bit & 1)
            key = (after[place, action], 0 if ends[place, action] else claimed[state] | fresh)
            if key not in numbers:
                if len(numbers) == limit:
                    return places[:0], successors[:0], granted[:0]
                places[len(numbers)], claimed[len(numbers)] = key
                numbers[key] = len(numbers)
            successors[state, action] = numbers[key]
        state += 1
    return places[:state], successors[:state], granted[:state]
