"""What a mission's `visits` adds: how often this episode has been over each block close by."""

import numpy as np

from parqour.arrays import Floats, Ints
from parqour.sim.observe import FULL
from parqour.sim.visits import SHADES

OFFSETS = np.arange(-3, 4)
PERIOD = 128  # Blocks so far apart share a count, as a mission's world has no edge.
NUMBERS = len(OFFSETS) ** 2


class MissionVisits:
    def __init__(self, count: int) -> None:
        self.counts = np.zeros((count, PERIOD, PERIOD), np.uint8)

    def note(self, slots: Ints, positions: Floats) -> None:
        """`positions` is x, y and z for every slot."""
        x, _, z = np.floor(positions[slots]).astype(int).T % PERIOD
        self.counts[slots, z, x] += self.counts[slots, z, x] < FULL

    def observe(self, slots: Ints, positions: Floats) -> Floats:
        """Return about log2(1 + n) / 4, [slots, NUMBERS], from the north-west and row by row."""
        x, _, z = (np.floor(positions[slots]).astype(int).T[..., None] + OFFSETS) % PERIOD
        counts = self.counts[slots[:, None, None], z[:, :, None], x[:, None]]
        return SHADES[counts].reshape(len(slots), NUMBERS) / 128
