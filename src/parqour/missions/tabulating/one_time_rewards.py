"""One-time rewards: each doubles the states, so as many are tracked as will fit."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from parqour.compiled import compiled
from parqour.missions.tabulating.search import Move

MAX_STATES = 300_000
TRIED = (62, 14, 10, 6, 3, 0)  # How many claims to track, until the states fit.


class Tracked(NamedTuple):
    """An MDP over pairs of a place and the claims made so far. Arrays are [states, actions]."""

    places: np.ndarray  # int [states]: the state that each was made from
    after: np.ndarray
    reward: np.ndarray  # Untracked gains never count here, and costs always do.
    generous: np.ndarray  # Untracked claims do not count here.
    bonus: float  # The sum of the untracked gains.
    exact: bool
    forgets: bool  # Exact, but for a route that comes back to a place.


def track(moves: list[list[Move]], actions: int) -> Tracked:
    amounts = {
        claim: amount
        for row in moves
        for move in row
        if not move.ends
        for claim, amount in move.claims
    }
    ranked = sorted(amounts, key=lambda claim: (amounts[claim] < 0, -abs(amounts[claim])))
    # Where claims only cost, a best route enters no place twice, so none need be remembered.
    forgetful = max(amounts.values(), default=0) <= 0 and _each_has_one_place(moves)
    for count in sorted({min(count, len(ranked)) for count in TRIED}, reverse=True):
        count *= not (forgetful and count < len(ranked))
        bits = {claim: bit for bit, claim in enumerate(ranked[:count])}
        after, masks = np.full((len(moves), actions), -1), np.zeros((len(moves), actions), np.int64)
        sure, charged = np.zeros((2, len(moves), actions))
        ends = np.zeros((len(moves), actions), bool)
        for state, row in enumerate(moves):
            for action, move in enumerate(row):
                pair = state, action
                after[pair], ends[pair] = move.after, move.ends
                masks[pair] = sum(1 << bits[claim] for claim, _ in move.claims if claim in bits)
                sure[pair] = move.reward + sum(
                    amount for claim, amount in move.claims if claim not in amounts
                )
                charged[pair] = sum(
                    min(amount, 0)
                    for claim, amount in move.claims
                    if claim in amounts and claim not in bits
                )
        values = np.array([amounts[claim] for claim in bits], float)
        places, successors, granted = _unfold(after, ends, masks, values, MAX_STATES)
        if len(places):
            break
    generous, bonus = (
        sure[places] + granted,
        sum(max(amounts[claim], 0) for claim in ranked[count:]),
    )
    exact = forgetful or count == len(ranked)
    return Tracked(
        places,
        successors,
        generous + charged[places],
        generous,
        bonus,
        exact,
        exact and count < len(ranked),
    )


def _each_has_one_place(moves: list[list[Move]]) -> bool:
    places: dict[Hashable, int] = {}
    return all(
        places.setdefault(claim, move.after) == move.after
        for state, row in enumerate(moves)
        for move in row
        if move.after != state and not move.ends
        for claim, _ in move.claims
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
