"""One mission as it is played, for Python to step through and to look at."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from parqour._util.compiled import kernel
from parqour.worlds.mission.reading.drawing import Item
from parqour.worlds.mission.reading.setup import Setup
from parqour.worlds.mission.rules.commands import Command
from parqour.worlds.mission.rules.packing import PackedRules
from parqour.worlds.mission.rules.scoring import begin_step
from parqour.worlds.mission.rules.state import MissionState, player_in, room_for_boxes, with_room
from parqour.worlds.mission.rules.terrain import Ground, Terrain
from parqour.worlds.mission.rules.ticking import advance

MOST_TICKS = 64  # At once, so that changes and claims cannot outgrow their room.


class Moment(NamedTuple):
    """All that an observation or a frame of one tick is made from."""

    setup: Setup
    body: Any  # A BODY, whose fields are read by name.
    changes: np.ndarray
    taken: np.ndarray
    inventory: np.ndarray
    commands: Sequence[Command] = ()

    @property
    def terrain(self) -> Terrain:
        return self.setup.stage.at(int(self.body["tick"]), self.changes)

    @property
    def point(self) -> tuple[float, float, float]:
        return self.body["x"].item(), self.body["y"].item(), self.body["z"].item()

    def items(self) -> Iterator[tuple[int, Item]]:
        return (pair for pair in enumerate(self.setup.items) if not self.taken[pair[0]])


def moment_of(
    setup: Setup, state: MissionState, slot: int, commands: Sequence[Command] = ()
) -> Moment:
    body = state.bodies[slot].copy()
    changes = state.changes[slot, : body["change_count"]].copy()
    return Moment(
        setup, body, changes, state.taken[slot].copy(), state.inventory[slot].copy(), commands
    )


class MissionEpisode:
    def __init__(self, setup: Setup) -> None:
        self.setup, self.rules, self._boxes = setup, setup.packed(), room_for_boxes()
        self.state = setup.new_state(1)

    @property
    def termination(self) -> str | None:
        """The quit code."""
        body, codes = self.state.bodies[0], self.setup.rules.codes
        named = (codes[code] for code in body["codes"][: body["code_count"]])
        return ";".join(named) if body["ended"] else None

    def moment(self, commands: Sequence[Command] = ()) -> Moment:
        return moment_of(self.setup, self.state, 0, commands)

    def advance(
        self, commands: Sequence[Command] = (), ticks: int = 1
    ) -> tuple[int, dict[int, float]]:
        """Obey the commands, and run up to `ticks`, stopping at the first that has a reward.

        A terminal tick is always run alone, so that the tick before it can be observed.
        Return how many were run, and that reward by dimension.
        """
        ticks, orders = min(ticks, MOST_TICKS), self.setup.orders(commands)
        ground = self.setup.stage.ground_until(self.state.bodies["tick"].item() + ticks)
        before = MissionState._make(map(np.copy, self.state)) if ticks > 1 else self.state
        passed, rewarded = _run(ground, self.rules, self.state, self._boxes, orders, ticks)
        if passed > 1 and self.state.bodies["ended"].item():
            self.state = before
            passed, rewarded = _run(ground, self.rules, before, self._boxes, orders, passed - 1)
        if rewarded or self.state.bodies["change_count"].item():
            self.state = with_room(self.state)
        given = (
            zip(self.setup.rules.dimensions, self.state.rewards[0].tolist(), strict=True)
            if rewarded
            else ()
        )
        return passed, {dimension: amount for dimension, amount in given if amount == amount}


@kernel
def _run(
    ground: Ground,
    rules: PackedRules,
    state: MissionState,
    boxes: np.ndarray,
    orders: np.ndarray,
    ticks: int,
) -> tuple[int, bool]:
    player, passed, rewarded = player_in(state, 0, boxes), 0, False
    begin_step(player)
    while passed < ticks and not (rewarded or player.body.ended):
        advance(ground, rules, player, orders[: 0 if passed else len(orders)])
        passed += 1
        for reward in player.rewards:
            rewarded |= not np.isnan(reward)
    return passed, rewarded
