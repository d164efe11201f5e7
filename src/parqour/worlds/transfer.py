"""Whether a policy that was trained in one world carries over to another."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from parqour._util.arrays import Ints
from parqour.worlds.part import Part
from parqour.worlds.schema import World

if TYPE_CHECKING:
    from parqour.worlds.kind import WorldKind


class Transfer(Part):
    """By default it does, between worlds of one kind."""

    @property
    def description(self) -> str:
        """No policy carries over between worlds that differ in this."""
        return self.world.kind

    def shares_states(self, layout: int | None, other: WorldKind, theirs: int | None) -> bool:
        """Whether a row and a column of a Q-table mean the same in a like world."""
        return self.kind.action_names() == other.action_names() and np.array_equal(
            self.kind.mdp(layout).outcomes.next_state, other.mdp(theirs).outcomes.next_state
        )

    def hosting(self, home: World) -> tuple[World, Ints | None]:
        """Return this world as a policy from a like one, `home`, observes it.

        With it comes the number here, or -1, of each of that policy's actions, if they can differ.
        """
        return self.world, None
