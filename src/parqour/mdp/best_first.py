"""The bookkeeping of a best-first search for one best route, as in A* (Hart et al., 1968).

A state's gain is the best return found from the start to it, and its score is that plus a bound on
what can follow. The state with the highest score is expanded next. Once no score is above the
`floor`, which is the return of the best ending so far, no other route can be better.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parqour._util.arrays import Ints
from parqour._util.compiled import inlined
from parqour.mdp.value_iteration import HASTE

MOST_STATES = 2_000_000
DONE, FULL = -1, -2  # What `take` gives in place of a state.
START, ENDING = 0, 1  # The first two nodes.
# A state, and the last step of the best way to it. `note` is the caller's, about that step.
NODE = np.dtype([("key", "i8"), ("gain", "f8"), ("reward", "f8"), ("parent", "i4"), ("note", "i4")])
ENTRY = np.dtype([("score", "f8"), ("gain", "f8"), ("node", "i8")])


class Frontier(NamedTuple):
    nodes: NDArray[np.void]  # NODE. The gain of ENDING is the floor.
    node_of: Ints  # int32 [keys], or 0 for a key that has not been reached
    heap: NDArray[np.void]  # ENTRY, with the highest score first
    used: Ints  # [2]: of `nodes`, and of `heap`
    actions: int


def frontier_for(keys: int, actions: int) -> Frontier:
    """Only the pages that get written take up memory."""
    states = min(keys, MOST_STATES) + actions + 2
    nodes, heap = np.empty(states, NODE), np.empty(states * actions, ENTRY)
    return Frontier(nodes, np.zeros(keys, np.int32), heap, np.zeros(2, np.int64), actions)


@inlined
def begin(frontier: Frontier, key: int, floor: float) -> None:
    """Forget any earlier search, and start one for a route whose return is above `floor`."""
    nodes = frontier.nodes
    for node in range(ENDING + 1, frontier.used[0]):
        frontier.node_of[nodes[node].key] = 0
    nodes[START].key, nodes[START].gain, nodes[START].parent = key, 0.0, DONE
    nodes[ENDING].gain, nodes[ENDING].parent = floor, DONE
    frontier.used[0], frontier.used[1] = ENDING + 1, 0
    _push(frontier, START, 0.0, np.inf)


@inlined
def offer(
    frontier: Frontier, parent: int, key: int, reward: float, bound: float, note: int
) -> None:
    """Note a step from the node `parent` to a state, from which at most `bound` can be gained."""
    nodes = frontier.nodes
    gain, node = _gain(frontier, parent, reward), frontier.node_of[key] + 0
    if gain + bound <= nodes[ENDING].gain or (node and gain <= nodes[node].gain):
        return
    if not node:
        node = frontier.used[0]
        nodes[node].key, frontier.node_of[key], frontier.used[0] = key, node, node + 1
    _link(frontier, node, parent, reward, note)
    _push(frontier, node, gain, gain + bound)


@inlined
def offer_ending(frontier: Frontier, parent: int, reward: float, note: int) -> bool:
    """Note a step that ends the episode. Return whether it makes the best route so far."""
    is_best = _gain(frontier, parent, reward) > frontier.nodes[ENDING].gain
    if is_best:
        _link(frontier, ENDING, parent, reward, note)
    return is_best


@inlined
def take(frontier: Frontier) -> int:
    """Return the node to expand next; or DONE; or FULL, if its steps might not fit."""
    heap, nodes, used = frontier.heap, frontier.nodes, frontier.used
    while used[1] and heap[0].score > nodes[ENDING].gain:
        node, gain, place, last = heap[0].node, heap[0].gain, 0, used[1] - 1
        while 2 * place + 1 < last:
            child = 2 * place + 1
            child += (child + 1 < last) & (heap[child + 1].score > heap[child].score)
            if heap[child].score <= heap[last].score:
                break
            heap[place] = heap[child]
            place = child
        heap[place], used[1] = heap[last], last
        if gain == nodes[node].gain:  # Or else a better way to it has been found since.
            fits = used[0] + frontier.actions <= len(nodes) and last + frontier.actions <= len(heap)
            return node if fits else FULL
    return DONE


@inlined
def _gain(frontier: Frontier, parent: int, reward: float) -> float:
    """Of routes with equal returns, the one with the fewest steps wins."""
    return frontier.nodes[parent].gain + reward - HASTE


@inlined
def _link(frontier: Frontier, node: int, parent: int, reward: float, note: int) -> None:
    one = frontier.nodes[node]
    one.gain, one.reward = _gain(frontier, parent, reward), reward
    one.parent, one.note = parent, note


@inlined
def _push(frontier: Frontier, node: int, gain: float, score: float) -> None:
    heap, place = frontier.heap, frontier.used[1]
    frontier.used[1] = place + 1
    while place and heap[(place - 1) // 2].score < score:
        heap[place] = heap[(place - 1) // 2]
        place = (place - 1) // 2
    heap[place].score, heap[place].gain, heap[place].node = score, gain, node
