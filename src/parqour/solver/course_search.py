"""A layout's optimum from its start, by best-first search. That visits few of its states."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from parqour._util.arrays import Floats, Ints
from parqour._util.compiled import kernel
from parqour._util.pinning import Pin, unpin
from parqour._util.threads import in_parts
from parqour.mdp.best_first import (
    DONE,
    ENDING,
    FULL,
    Frontier,
    begin,
    frontier_for,
    offer,
    offer_ending,
    take,
)
from parqour.mdp.terminations import GOAL, RUNNING
from parqour.solver.course_bounds import bounds_of
from parqour.worlds.course.rules.batch import Batch
from parqour.worlds.course.rules.keys import from_key, move_to, to_key
from parqour.worlds.course.rules.state import RUNNER, layout_in
from parqour.worlds.course.rules.step import step

# A route. Its `value` is NaN if the search did not settle the matter.
FOUND = np.dtype([("value", "f8"), ("steps", "i8"), ("collisions", "i8"), ("finished", "i8")])
SLACK = 1e-3  # For rounding and HASTE, in a bound on a whole number of steps.


class Search:
    """For a batch of lone runners on their starts, whose course `can_be_bounded`."""

    def __init__(self, batch: Batch) -> None:
        self.batch, self.starts, self.bounds = batch, batch.keys, bounds_of(batch)

    def best_routes(self, slots: Sequence[int]) -> NDArray[np.void]:
        """Return FOUND [slots]: of the routes with the highest return, one with the fewest steps.

        Where the time limit might change which is best, the value is NaN.
        """
        found = self._searched(slots, self.bounds.values, np.full(len(slots), -np.inf), False)
        in_time = found["steps"] <= self.batch.factory.time_limit
        found["value"][~in_time | (found["value"] < self.bounds.if_cut_off)] = np.nan
        return found

    def quicker_routes(self, slots: Sequence[int], steps: Floats) -> NDArray[np.void]:
        """Return FOUND [slots]: a route that has `finished` in under so many steps, if any can."""
        return self._searched(slots, -self.bounds.steps, 1 - SLACK - steps, True)

    def _searched(
        self, slots: Sequence[int], bounds: Floats, floors: Floats, by_steps: bool
    ) -> NDArray[np.void]:
        batch, found, chosen = self.batch, np.zeros(len(slots), FOUND), np.array(slots)
        actions, pin = len(batch.rules.actions), batch.pin

        def search(part: slice) -> None:
            frontier = frontier_for(batch.factory.key_count, actions)
            tools = frontier, np.zeros(1, RUNNER), np.arange(actions)
            own = chosen[part], floors[part], found[part]
            _search_each(pin, self.starts, bounds, by_steps, *tools, *own)

        in_parts(search, len(slots), least=4)
        return found


@kernel
def _search_each(
    pin: Pin,
    starts: Ints,
    bounds: Floats,
    by_steps: bool,
    frontier: Frontier,
    runners: NDArray[np.void],
    actions: Ints,
    slots: Ints,
    floors: Floats,
    found: NDArray[np.void],
) -> None:
    """Write each slot's best route above its floor in `found`. If there is none, its value is -inf.

    `by_steps`, each step costs 1, only a goal is an ending, and the first such route will do.
    """
    rules, layouts, _, _ = unpin(pin)
    runner, nodes = runners[0], frontier.nodes
    for index, slot in enumerate(slots):
        layout, route = layout_in(layouts, slot), found[index]
        begin(frontier, starts[slot], floors[index])
        node = take(frontier)
        while node >= 0 and not (by_steps and route.finished):
            phase = from_key(rules, layout, nodes[node].key, runner)
            x, y, z, stage = runner.x, runner.y, runner.z, runner.checkpoints
            for action in range(len(actions)):
                move_to(runner, x, y, z, stage)
                after = step(rules, layout, phase, runners, actions[action:], 1, runners[:0])
                reward = -1.0 if by_steps else runner.reward
                if runner.termination == RUNNING:
                    key, bound = to_key(rules, layout, after, runner), bounds[runner.checkpoints]
                    offer(frontier, node, key, reward, bound[runner.z], runner.collisions)
                elif (runner.termination == GOAL or not by_steps) and offer_ending(
                    frontier, node, reward, runner.collisions
                ):
                    route.finished = runner.termination == GOAL
            node = take(frontier)
        last = nodes[ENDING]
        route.value = np.nan if node == FULL else -np.inf if last.parent == DONE else 0.0
        while last.parent != DONE:
            route.value += last.reward
            route.steps, route.collisions = route.steps + 1, route.collisions + last.note
            last = nodes[last.parent]
