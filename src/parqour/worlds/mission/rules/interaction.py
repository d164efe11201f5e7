"""What an agent does to the world: it breaks and places blocks, and opens doors."""

import math

import numpy as np

from parqour._util.compiled import Record, inlined, kernel
from parqour.worlds.mission.rules.collision import bounds
from parqour.worlds.mission.rules.packing import DISCARD, PackedRules
from parqour.worlds.mission.rules.palette import AIR
from parqour.worlds.mission.rules.physics import changes_of
from parqour.worlds.mission.rules.scoring import gain, grant, group
from parqour.worlds.mission.rules.sight import heading, sight
from parqour.worlds.mission.rules.state import ATTACK, STACK, USE, PlayerState
from parqour.worlds.mission.rules.terrain import HEIGHT, NEVER, Cell, Ground, block_at

ARMS_REACH = 4.5
DIG_WAIT, USE_WAIT, PLATE_TICKS = 5, 4, 20
_BESIDE = ((-1, 0), (1, 0), (0, -1), (0, 1))


@kernel
def in_reach(ground: Ground, player: PlayerState, lift: float) -> tuple[float, Cell, Cell]:
    """As `sight`, along the arm's reach with its far end raised by `lift`."""
    way, reach = heading(player.body), ARMS_REACH
    if lift:
        x, y, z = reach * way[0], reach * way[1] + lift, reach * way[2]
        reach = math.sqrt(x * x + y * y + z * z)
        way = x / reach, y / reach, z / reach
    return sight(ground, changes_of(player), player.body, way, reach)


@kernel
def _block(ground: Ground, player: PlayerState, cell: Cell) -> int:
    return block_at(ground, changes_of(player), player.body.tick, cell[0], cell[1], cell[2])


@kernel
def _change(player: PlayerState, cell: Cell, kind: int, until: int) -> None:
    body, row = player.body, 0
    while row < body.change_count and not _is_at(player.changes[row], cell):
        row += 1
    if row < len(player.changes) and 0 <= cell[1] < HEIGHT:
        change, body.change_count = player.changes[row], max(body.change_count, row + 1)
        (change.x, change.y, change.z), change.kind, change.until = cell, kind, until


@inlined
def _is_at(change: Record, cell: Cell) -> bool:
    return change.x == cell[0] and change.y == cell[1] and change.z == cell[2]


@kernel
def _set_door(ground: Ground, player: PlayerState, cell: Cell, opened: bool, until: int) -> None:
    """Both halves of a door move together."""
    for y in range(cell[1] - 1, cell[1] + 2):
        number = _block(ground, player, (cell[0], y, cell[2]))
        kind = ground.kinds[number]
        if kind.swung:
            _change(
                player, (cell[0], y, cell[2]), number if kind.open == opened else kind.swung, until
            )


@kernel
def work_doors(ground: Ground, player: PlayerState) -> None:
    """Close the doors whose time is up, and hold open those beside a plate that is stood on."""
    body, kept = player.body, 0
    for index in range(body.change_count):
        if player.changes[index].until > body.tick:
            player.changes[kept], kept = player.changes[index], kept + 1
    body.change_count, y = kept, math.floor(body.y)
    low, high = bounds((body.x, body.y, body.z))
    # A plate's sensitive part is a quarter high, and an eighth in from each side.
    for x in range(math.floor(low[0] + 0.125), math.ceil(high[0] - 0.125)):
        for z in range(math.floor(low[2] + 0.125), math.ceil(high[2] - 0.125)):
            if body.y - y < 0.25 and ground.kinds[_block(ground, player, (x, y, z))].plate:
                for east, south in _BESIDE:
                    if ground.kinds[_block(ground, player, (x + east, y, z + south))].swung:
                        _set_door(
                            ground, player, (x + east, y, z + south), True, body.tick + PLATE_TICKS
                        )


@kernel
def _break(
    ground: Ground, rules: PackedRules, player: PlayerState, cell: Cell, drops: bool
) -> None:
    dropped = ground.kinds[_block(ground, player, cell)].drop
    _change(player, cell, AIR, NEVER)
    if drops and dropped != AIR:
        gain(rules, player, dropped, -1)


@kernel
def attack(ground: Ground, rules: PackedRules, player: PlayerState) -> None:
    """Break the block in view at once, and take its drop."""
    distance, cell, _ = in_reach(ground, player, 0.0)
    if distance < math.inf:
        _break(ground, rules, player, cell, True)


@kernel
def use(ground: Ground, rules: PackedRules, player: PlayerState) -> None:
    """The game's own key: swing the door in view, or place a block against the one in view."""
    distance, cell, free = in_reach(ground, player, 0.0)
    aimed = ground.kinds[_block(ground, player, cell)]
    if distance == math.inf:
        return
    if aimed.swung and not aimed.iron:
        _set_door(ground, player, cell, not aimed.open, NEVER)
    elif rules.may_build and not ground.kinds[_block(ground, player, free)].outlines:
        place(ground, rules, player, free, False)


@kernel
def place(
    ground: Ground, rules: PackedRules, player: PlayerState, cell: Cell, through_body: bool
) -> bool:
    """Put the block in hand in a cell, and return whether that was done."""
    body, slot = player.body, player.body.in_hand
    held, (low, high) = player.inventory[slot, 0], bounds((body.x, body.y, body.z))
    in_the_way = ground.kinds[held].boxes > 0 and not through_body
    for axis in range(3):
        in_the_way &= low[axis] < cell[axis] + 1 and high[axis] > cell[axis]
    if held == AIR or not ground.kinds[held].block or in_the_way:
        return False
    _change(player, cell, held, NEVER)
    _take_from(player.inventory, slot, rules.mortal)  # Creative mode uses nothing up.
    return True


@inlined
def _take_from(inventory: np.ndarray, slot: int, count: int) -> None:
    inventory[slot, 1] -= count
    inventory[slot, 0] *= inventory[slot, 1] > 0


@kernel
def use_hands(ground: Ground, rules: PackedRules, player: PlayerState) -> None:
    """Do a tick's work with the keys for attack and use."""
    body = player.body
    body.use_wait = max(0, body.use_wait - 1) if body.held[USE] else 0
    if body.held[USE] and not body.use_wait:
        body.use_wait = USE_WAIT
        use(ground, rules, player)
    if not (body.held[ATTACK] and rules.may_build) or body.dig_wait:
        body.dug, body.dig_wait = 0.0, max(0, body.dig_wait - 1)
        return
    distance, cell, _ = in_reach(ground, player, 0.0)
    for axis in range(3):
        body.dug *= body.digging[axis] == cell[axis]
        body.digging[axis] = cell[axis]
    if distance < math.inf:
        kind, tool = (
            ground.kinds[_block(ground, player, cell)],
            ground.kinds[player.inventory[body.in_hand, 0]],
        )
        suits = kind.broken_by > 0 and tool.tool == kind.broken_by
        drops = suits or not kind.needs_tool
        speed = (tool.speed if suits else 1.0) / (1 if body.grounded else 5)
        body.dug += speed / (30 if drops else 100)
        if body.dug >= kind.hardness - 1e-9 or not rules.mortal:
            _break(ground, rules, player, cell, drops and rules.mortal)
            body.dug, body.dig_wait = 0.0, DIG_WAIT


@kernel
def discard(rules: PackedRules, player: PlayerState) -> None:
    held = player.inventory[player.body.in_hand, 0]
    for index in group(rules, DISCARD):
        if held != AIR and rules.about[index, held]:
            grant(player, rules.each[index].amount, rules.each[index].column, True)
    _take_from(player.inventory, player.body.in_hand, held != AIR)


@kernel
def swap(inventory: np.ndarray, one: int, other: int) -> None:
    for part in range(2):
        inventory[one, part], inventory[other, part] = inventory[other, part], inventory[one, part]


@kernel
def combine(inventory: np.ndarray, into: int, source: int) -> None:
    if into != source and (not inventory[into, 1] or inventory[into, 0] == inventory[source, 0]):
        moved = min(STACK - inventory[into, 1], inventory[source, 1])
        inventory[into, 0], inventory[into, 1] = inventory[source, 0], inventory[into, 1] + moved
        _take_from(inventory, source, moved)
