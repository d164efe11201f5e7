"""Prioritised replay (Schaul et al., 2016): larger TD errors are drawn more often."""

import numpy as np

from parqour.compiled import kernel

EXPONENT, FLOOR = 0.6, 0.01  # A priority is (|TD error| + FLOOR) ^ EXPONENT.


class Priorities:
    """A sum tree: node n holds the sum of nodes 2n and 2n + 1, and the leaves are the places."""

    def __init__(self, places: int) -> None:
        self.leaves = 1 << (places - 1).bit_length()
        self.tree = np.zeros(2 * self.leaves)
        self.tree[0] = 1  # Not a node: the highest priority so far, which new transitions get.

    def admit(self, places: np.ndarray, usable: np.ndarray) -> None:
        _set(self.tree, places + self.leaves, usable * self.tree[0])

    def learn(self, places: np.ndarray, td_errors: np.ndarray) -> None:
        priorities = (
            np.abs(np.nan_to_num(td_errors, posinf=0, neginf=0), dtype=float) + FLOOR
        ) ** EXPONENT
        self.tree[0] = max(self.tree[0], priorities.max(initial=0))
        _set(self.tree, places + self.leaves, priorities)

    def choose(self, count: int, random: np.random.Generator) -> np.ndarray:
        places = np.empty(count, np.int64)
        _find(self.tree, (np.arange(count) + random.random(count)) * self.tree[1] / count, places)
        return places

    def weights(self, places: np.ndarray, correction: float) -> np.ndarray:
        """Return w = priority ^ -correction over its mean. At 1, it undoes the uneven drawing."""
        weights = self.tree[places + self.leaves] ** -correction
        return (weights / weights.mean()).astype(np.float32)


@kernel
def _set(tree: np.ndarray, nodes: np.ndarray, priorities: np.ndarray) -> None:
    for index, node in enumerate(nodes):
        tree[node] = priorities[index]
        while node > 1:
            node //= 2
            tree[node] = tree[2 * node] + tree[2 * node + 1]


@kernel
def _find(tree: np.ndarray, masses: np.ndarray, places: np.ndarray) -> None:
    for index, mass in enumerate(masses):
        node = 1
        while node < len(tree) // 2:
            node *= 2
            if mass >= tree[node] and tree[node + 1] > 0:
                mass, node = mass - tree[node], node + 1
        places[index] = node - len(tree) // 2
