"""What a mission rewards, and when it ends."""

import math

import numpy as np

from parqour._util.compiled import Record, inlined, kernel
from parqour._util.rng import mixed
from parqour.worlds.mission.rules.collision import bounds
from parqour.worlds.mission.rules.packing import (
    ACCUMULATED,
    AT_END,
    CONSTANT,
    DEAD,
    DEADLINE,
    DEATH,
    ENDING,
    ITEM_QUIT,
    NO_CODE,
    ONCE_PER_BLOCK,
    ONCE_PER_SPAN,
    PICKUP,
    PLACE,
    PLACE_QUIT,
    QUOTA,
    SUBGOAL,
    TIME,
    TOUCH,
    TOUCH_QUIT,
    PackedRules,
)
from parqour.worlds.mission.rules.palette import AIR
from parqour.worlds.mission.rules.physics import changes_of
from parqour.worlds.mission.rules.state import MOST_CODES, STACK, TALL, PlayerState
from parqour.worlds.mission.rules.terrain import Cell, Ground, block_at

SKIN = 0.001  # Touch reaches this far beyond the body.
PICKUP_REACH = 1.425  # One block beyond the body, to an item a quarter wide.
CARRIED = 36  # The slots that are not for armour or the other hand.


@inlined
def group(rules: PackedRules, which: int) -> range:
    return range(rules.first[which], rules.first[which + 1])


@inlined
def grant(
    player: PlayerState, amount: float, column: int, is_deed: bool, once: bool = False
) -> None:
    """A reward for a command or for time is for no deed."""
    before = player.rewards[column]
    player.rewards[column] = amount if math.isnan(before) else before + amount
    if column == 0:
        player.body.worth += amount * is_deed
        player.body.repeatable += amount * (not once)


@kernel
def _grant_once(player: PlayerState, rule: Record, claim: int) -> None:
    count = player.body.claim_count
    for index in range(count - 1, -1, -1):
        if player.claims[index].id == claim:
            return
    if count < len(player.claims):
        player.claims[count].id, player.claims[count].amount = (
            claim,
            rule.amount * (not rule.column),
        )
        player.body.claim_count += 1
        grant(player, rule.amount, rule.column, True, True)


@inlined
def add_code(body: Record, code: int) -> None:
    known = code == NO_CODE
    for index in range(body.code_count):
        known |= body.codes[index] == code
    if not known and body.code_count < MOST_CODES:
        body.codes[body.code_count] = code
        body.code_count += 1


@inlined
def _touched(body: Record) -> tuple[Cell, Cell]:
    low, high = bounds((body.x, body.y, body.z))
    return (
        (math.floor(low[0] - SKIN), math.floor(low[1] - SKIN), math.floor(low[2] - SKIN)),
        (math.floor(high[0] + SKIN), math.floor(high[1] + SKIN), math.floor(high[2] + SKIN)),
    )


@kernel
def _first_touched(
    ground: Ground, rules: PackedRules, player: PlayerState, entries: range, pays: bool
) -> int:
    """Scan the touched cells in Malmo's order. Reward each match, or return the first's code."""
    body, changes = player.body, changes_of(player)
    low, high = _touched(body)
    for x in range(low[0], high[0] + 1):
        for y in range(low[1], high[1] + 1):
            for z in range(low[2], high[2] + 1):
                kind = block_at(ground, changes, body.tick, x, y, z)
                for index in entries:
                    if rules.about[index, kind]:
                        if not pays:
                            return rules.each[index].code
                        _pay_for_cell(rules, player, index, mixed(mixed(mixed(index, x), y), z))
    return NO_CODE


@inlined
def _pay_for_cell(rules: PackedRules, player: PlayerState, index: int, claim: int) -> None:
    rule, timer = rules.each[index], index - rules.first[TOUCH]
    if rule.how == ONCE_PER_SPAN and player.body.tick >= player.ready_at[timer]:
        player.ready_at[timer] = player.body.tick + rule.limit
        grant(player, rule.amount, rule.column, True)
    elif rule.how == CONSTANT:
        grant(player, rule.amount, rule.column, True)
    elif rule.how != ONCE_PER_SPAN:
        _grant_once(player, rule, claim if rule.how == ONCE_PER_BLOCK else index)


@kernel
def grant_for_touching(ground: Ground, rules: PackedRules, player: PlayerState) -> None:
    for index in group(rules, TOUCH):
        _first_touched(ground, rules, player, range(index, index + 1), True)


@kernel
def touch_code(ground: Ground, rules: PackedRules, player: PlayerState) -> int:
    quits = group(rules, TOUCH_QUIT)
    return _first_touched(ground, rules, player, quits, False) if len(quits) else NO_CODE


@inlined
def _is_near(body: Record, marker: Record) -> bool:
    squares = (marker.x - body.x) ** 2 + (marker.y - body.y) ** 2 + (marker.z - body.z) ** 2
    return math.sqrt(squares) <= marker.tolerance


@kernel
def gain(rules: PackedRules, player: PlayerState, kind: int, item: int) -> None:
    """Take one of a kind: the mission's numbered `item`, or else, with -1, a block's drop."""
    for index in group(rules, PICKUP):
        rule = rules.each[index]
        if rules.about[index, kind] and item >= 0:
            _grant_once(player, rule, mixed(index, item))
        elif rules.about[index, kind]:
            grant(player, rule.amount, rule.column, True)
    for index in group(rules, ITEM_QUIT):
        if rules.about[index, kind]:
            add_code(player.body, rules.each[index].code)
            break
    inventory = player.inventory
    for choice in range(2):  # A stack of its own kind, or else an empty slot.
        for slot in range(CARRIED):
            if inventory[slot, 0] == (AIR if choice else kind) and inventory[slot, 1] < STACK:
                inventory[slot, 0], inventory[slot, 1] = kind, inventory[slot, 1] + 1
                return


@kernel
def grant_for_tick(ground: Ground, rules: PackedRules, player: PlayerState) -> None:
    body = player.body
    for index in range(len(rules.items)):
        item = rules.items[index]
        near = max(abs(item.x + 0.5 - body.x), abs(item.z + 0.5 - body.z)) < PICKUP_REACH
        if near and body.y - 0.75 < item.y < body.y + TALL + 0.5 and not player.taken[index]:
            player.taken[index] = True
            gain(rules, player, item.kind, index)
    grant_for_touching(ground, rules, player)
    for index in group(rules, PLACE):
        rule = rules.each[index]
        if _is_near(body, rule) and rule.how:
            _grant_once(player, rule, index)
        elif _is_near(body, rule):
            grant(player, rule.amount, rule.column, True)
    for index in group(rules, TIME):
        rule = rules.each[index]
        if rule.how != AT_END:
            so_far = rule.initial + body.tick * rule.amount
            grant(player, so_far if rule.how == ACCUMULATED else rule.amount, rule.column, False)
    for index in range(rules.first[SUBGOAL] + body.subgoal, rules.first[SUBGOAL + 1]):
        point = rules.each[index]
        if abs(point.x - body.x) + abs(point.z - body.z) >= point.tolerance:
            break
        body.subgoal += 1


@kernel
def should_quit(ground: Ground, rules: PackedRules, player: PlayerState) -> bool:
    """Add the code of each quit condition that holds, and return whether there are any."""
    body = player.body
    add_code(body, touch_code(ground, rules, player))
    for index in group(rules, PLACE_QUIT):
        if _is_near(body, rules.each[index]):
            add_code(body, rules.each[index].code)
            break
    by_deed = body.code_count > 0
    for quota, index in enumerate(group(rules, QUOTA)):
        if player.spent[quota] >= rules.each[index].limit:
            add_code(body, rules.each[index].code)
            break
    for index in group(rules, DEADLINE):
        if body.tick >= rules.each[index].limit:
            add_code(body, rules.each[index].code)
    body.beaten |= body.code_count > 0 and not by_deed
    return body.code_count > 0


@kernel
def end(rules: PackedRules, player: PlayerState) -> None:
    """With no quit code, the agent has died."""
    body, died = player.body, player.body.code_count == 0
    add_code(body, DEAD if died else NO_CODE)
    body.ended, body.beaten = True, body.beaten or died
    for place in range(body.code_count):
        for index in group(rules, ENDING):
            if rules.each[index].code == body.codes[place]:
                grant(player, rules.each[index].amount, rules.each[index].column, True)
    for index in group(rules, DEATH):
        grant(player, rules.each[index].amount * died, rules.each[index].column, True)
    for index in group(rules, TIME):
        rule = rules.each[index]
        if rule.how == AT_END:
            grant(player, rule.initial + body.tick * rule.amount, rule.column, False)


@kernel
def begin_step(player: PlayerState) -> None:
    player.rewards[:] = np.nan
    player.body.repeatable = player.body.worth = 0.0
