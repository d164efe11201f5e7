"""Exploring starts for a mission: training episodes that begin where earlier ones have got to.

Random keys almost never cross a bridge, so the agent first returns to a place that it has seldom
been to, and explores from there (Ecoffet et al., 2021). It knows only its own visits.
"""

import math
from typing import Any

import numpy as np

from parqour._util.arrays import Ints
from parqour._util.compiled import kernel
from parqour._util.serialisation import Tree
from parqour.worlds.mission.observations import ObservedGrid
from parqour.worlds.mission.rules.state import MissionState, PlayerState

VISITS = np.dtype([("count", "i8"), ("earliest", "i8")])
NOWHERE = -1
RENEWED_EVERY = 16  # Visits, as the state that is kept may be one from which a fall is certain.


class Places:
    """A state for each block that the agent has stood on. Blocks with one hash share a row."""

    def __init__(self, states: MissionState) -> None:
        self.states, self.visits = states, np.zeros(len(states.bodies), VISITS)

    def keep(self, places: Ints, state: MissionState) -> None:
        if len(slots := np.flatnonzero(places != NOWHERE)):
            self.states = copied(state, slots, self.states, places[slots])

    def draw(self, count: int, random: np.random.Generator) -> Ints:
        """Return rows with chances in proportion to 1 / visits, or none before the first visit."""
        known = np.flatnonzero(self.visits["count"])
        if not len(known):
            return known
        bounds = np.cumsum(1 / self.visits["count"][known])
        drawn = known[bounds.searchsorted(random.random(count) * bounds[-1])]
        np.add.at(self.visits["count"], drawn, 1)
        return drawn

    def snapshot(self) -> Tree:
        return {"states": self.states._asdict(), "visits": self.visits}


def copied(
    source: MissionState, rows: Ints | int, state: MissionState, slots: Ints
) -> MissionState:
    """Return `state`, with those slots set to the source's rows, and with more room if need be."""
    arrays = []
    for theirs, mine in zip(source, state, strict=True):
        if theirs.shape[1:] > mine.shape[1:]:
            mine = np.pad(mine, ((0, 0), (0, theirs.shape[1] - mine.shape[1])))
        part: tuple[Any, ...] = slots, *map(slice, theirs.shape[1:])
        mine[part] = theirs[rows]
        arrays.append(mine)
    return MissionState(*arrays)


@kernel
def visit(visits: np.ndarray, view: ObservedGrid, player: PlayerState) -> int:
    """Count a visit. Return the place's row if this state is the one to keep, or else NOWHERE."""
    body = player.body
    outside = max(
        abs(body.x - view.middle[0]) - view.reach[0], abs(body.z - view.middle[2]) - view.reach[2]
    )
    if body.ended or not body.grounded or outside > 0:
        return NOWHERE
    place = body.change_count
    for taken in player.taken:
        place += taken
    for along in (body.y, body.z, body.x):
        place = (place * 101 + math.floor(along)) % len(visits)
    seen = visits[place]
    seen.count += 1
    if seen.count == 1 or body.tick < seen.earliest:
        seen.earliest = body.tick
        return place
    in_good_time = body.tick <= 1.25 * seen.earliest + 10
    return place if in_good_time and seen.count % RENEWED_EVERY == 0 else NOWHERE
