"""The optima of a course's layouts: by search where that settles them, and each found only once."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np
from xxhash import xxh3_128_intdigest

from parqour._util.arrays import Bools, Floats
from parqour._util.threads import in_threads
from parqour.mdp.reachability import paths_to
from parqour.solver.course_bounds import can_be_bounded
from parqour.solver.course_search import Search
from parqour.solver.solution import Solution
from parqour.worlds.course.mdp import slot_mdp
from parqour.worlds.course.rules.batch import Batch


@dataclass
class Optimum:
    """What is known of one layout. Its `value` is None until it is solved, and may then be NaN."""

    value: float | None = None
    notes: list[str] = field(default_factory=list)
    route: np.void | None = None  # FOUND, if the search settled it.
    at_least: float = 0  # The fewest steps to a goal lie between these.
    at_most: float = np.inf


@lru_cache(maxsize=100_000)
def _known(rules: int, blocks: int) -> Optimum:
    """By the hashes of all that decides an optimum, which a course's name or view does not."""
    return Optimum()


class Optima:
    """For a batch of lone runners on their starts."""

    def __init__(self, batch: Batch) -> None:
        self.batch, factory, layouts = batch, batch.factory, batch.layouts
        stated = pickle.dumps(
            (batch.rules, factory.course.gamma, factory.time_limit, factory.width)
        )
        rules = xxh3_128_intdigest(stated)
        self.each = [
            _known(rules, xxh3_128_intdigest(ground.tobytes() + pieces.tobytes()))
            for ground, pieces in zip(layouts.ground, layouts.pieces, strict=True)
        ]
        if (slots := self._unsolved()) and can_be_bounded(factory):
            for slot, route in zip(slots, self._search.best_routes(slots), strict=True):
                if not np.isnan(route["value"]):
                    one = self.each[slot]
                    one.at_most = route["steps"] if route["finished"] else np.inf
                    one.route, one.value = route, route["value"]

    @cached_property
    def _search(self) -> Search:
        return Search(self.batch)

    def _unsolved(self) -> list[int]:
        return [slot for slot, one in enumerate(self.each) if one.value is None]

    def values(self) -> Floats:
        """Return [slots], with NaN where there is no exact optimum."""
        self._solve_whole(self._unsolved())
        return np.array([one.value for one in self.each])

    def are_fewest(self, steps: Floats) -> Bools:
        """Return [slots]: whether no route reaches a goal sooner than one that takes `steps`.

        Give infinity where no goal was reached.
        """
        self._solve_whole(self._unsolved())
        each = self.each
        slots = [
            slot
            for slot, (one, count) in enumerate(zip(each, steps, strict=True))
            if one.at_least < count <= one.at_most and np.isfinite(count)
        ]
        quicker = [*self._search.quicker_routes(slots, steps[slots])] if slots else []
        for slot, route in zip(slots, quicker, strict=True):
            if np.isnan(route["value"]):
                self._solve_whole([slot])
            elif route["finished"]:
                each[slot].at_most = route["steps"]
            else:
                each[slot].at_least = each[slot].at_most = steps[slot]
        return np.isfinite(steps) & (steps <= [one.at_least for one in each])

    def _solve_whole(self, slots: Sequence[int]) -> None:
        def solve(slot: int) -> None:
            one, solution = self.each[slot], Solution(mdp := slot_mdp(self.batch, slot).mdp)
            if mdp.deterministic:
                one.at_least = one.at_most = paths_to(mdp, mdp.reaches_goal).steps[mdp.starts[0]]
            one.notes, one.value = solution.notes, float(solution.start_optima[0])

        list(in_threads(solve, slots))
