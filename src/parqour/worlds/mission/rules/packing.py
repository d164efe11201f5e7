"""A mission's rewards and quit conditions, in the forms that compiled code takes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parqour.worlds.mission.reading.handlers import (
    BEHAVIOURS,
    DENSITIES,
    Marker,
    MissionRules,
    RewardTerm,
    Wanted,
)
from parqour.worlds.mission.reading.materials import Material

DEAD, NO_CODE = 0, -1  # Among MissionRules.codes.
ONCE_PER_BLOCK, ONCE_ONLY, ONCE_PER_SPAN, CONSTANT = range(len(BEHAVIOURS))
PER_TICK, ACCUMULATED, AT_END = range(len(DENSITIES))
# The groups of rules. A rule's `how` is its behaviour, its density, or whether it comes once.
(COMMAND, TOUCH, PLACE, PICKUP, DISCARD, TIME, ENDING, DEATH) = range(8)
(TOUCH_QUIT, ITEM_QUIT, PLACE_QUIT, QUOTA, DEADLINE, SUBGOAL) = range(8, 14)
RULE = np.dtype(
    [(name, "f8") for name in ("amount", "initial", "x", "y", "z", "tolerance")]
    + [(name, "i8") for name in ("column", "how", "code", "limit")]
)
ITEM = np.dtype([(name, "i8") for name in ("x", "y", "z", "kind")])


class PackedRules(NamedTuple):
    each: np.ndarray  # RULE [rules], group by group
    first: np.ndarray  # int64 [groups + 1]: where each group begins
    about: np.ndarray  # bool [rules, kinds]: the blocks or items that each is about
    items: np.ndarray  # ITEM [items]
    mortal: bool
    may_build: bool  # Whether the game's own keys break and place blocks.
    plain: bool  # Whether bodies move as they did in format 1.
    version: int  # The world's `rules_version`.


def packed(
    rules: MissionRules,
    materials: Sequence[Material],
    items: np.ndarray,
    ms_per_tick: float,
    mortal: bool,
    may_build: bool,
    plain: bool,
    version: int,
) -> PackedRules:
    codes, dimensions = rules.codes, rules.dimensions
    groups: list[list[tuple[dict[str, float], list[bool]]]] = [[] for _ in range(SUBGOAL + 1)]

    def add(
        group: int,
        term: RewardTerm | None = None,
        wanted: Wanted | None = None,
        marker: Marker | None = None,
        code: str | None = None,
        **keys: float,
    ) -> None:
        if term is not None:
            keys |= {"amount": term.amount, "column": dimensions.index(term.dimension)}
        if marker is not None:
            keys |= dict(zip("xyz", marker.point, strict=True), tolerance=marker.tolerance)
        if code is not None:
            keys["code"] = codes.index(code)
        about = [
            wanted is not None and wanted.matches(one, group == TOUCH_QUIT) for one in materials
        ]
        groups[group].append((keys, about))

    for term in rules.per_command:
        add(COMMAND, term)
    for wanted, term, behaviour, cooldown in rules.touches:
        span = max(0, cooldown // ms_per_tick) + 1
        add(TOUCH, term, wanted, how=BEHAVIOURS.index(behaviour), limit=min(span, 2**30))
    for marker, term, once in rules.places:
        add(PLACE, term, marker=marker, how=once)
    for group, entries in ((PICKUP, rules.pickups), (DISCARD, rules.discards)):
        for wanted, term in entries:
            add(group, term, wanted)
    for initial, delta, density in rules.times:
        add(TIME, delta, initial=initial, how=DENSITIES.index(density))
    for code in codes:
        for term in rules.terms_at_end(code):
            add(ENDING, term, code=code)
    for term in rules.death:
        add(DEATH, term)
    for group, quits in ((TOUCH_QUIT, rules.touch_quits), (ITEM_QUIT, rules.item_quits)):
        for wanted, code in quits:
            add(group, wanted=wanted, code=code)
    for marker in rules.place_quits:
        add(PLACE_QUIT, marker=marker, code=marker.code)
    for _, limit, code in rules.quotas:
        add(QUOTA, code=code, limit=limit)
    for tick, code in rules.deadlines:
        add(DEADLINE, code=code, limit=tick)
    for marker in rules.subgoals:
        add(SUBGOAL, marker=marker)

    every = [rule for group in groups for rule in group]
    each = np.array(
        [tuple(keys.get(name, 0) for name in RULE.names or ()) for keys, _ in every], RULE
    )
    about = np.array([about for _, about in every], bool).reshape(len(every), len(materials))
    first = np.cumsum([0, *map(len, groups)])
    return PackedRules(each, first, about, items, mortal, may_build, plain, version)
