"""Commands, and then ticks. Scripts, envs, the search and videos all go through these."""

import math

import numpy as np

from parqour._util.compiled import Record, inlined, kernel
from parqour.worlds.mission.rules.collision import GAP, bounds, collides, displace, gather
from parqour.worlds.mission.rules.commands import Op
from parqour.worlds.mission.rules.interaction import (
    attack,
    combine,
    discard,
    in_reach,
    place,
    swap,
    use,
    use_hands,
    work_doors,
)
from parqour.worlds.mission.rules.packing import COMMAND, PackedRules
from parqour.worlds.mission.rules.physics import (
    RESTING,
    VOID,
    changes_of,
    drop,
    fall_plainly,
    harm_of_place,
    kind_at,
    steer,
    travel,
    turn_head,
)
from parqour.worlds.mission.rules.scoring import (
    add_code,
    end,
    grant,
    grant_for_tick,
    grant_for_touching,
    group,
    should_quit,
    touch_code,
)
from parqour.worlds.mission.rules.state import MOVE, PlayerState
from parqour.worlds.mission.rules.terrain import Ground

LONGEST_FALL = 2_000  # Ticks that an action waits for the body to come to rest.
MOUSE_DEGREES = 0.15
_FACING = ((0, 1), (-1, 0), (0, -1), (1, 0))  # East and south, for each quadrant from south.


@kernel
def advance(ground: Ground, rules: PackedRules, player: PlayerState, orders: np.ndarray) -> None:
    """Obey some ORDERs, and then run one tick."""
    body = player.body
    for index in range(len(orders)):
        # Between commands Malmo tests for termination, but gives no reward for cells crossed.
        if index and should_quit(ground, rules, player):
            break
        obey(ground, rules, player, orders[index])
    body.tick += 1
    turn_head(body)
    forward, right = steer(body)
    if rules.plain:
        harm = fall_plainly(ground, player)
    else:
        use_hands(ground, rules, player)
        harm = travel(ground, player, forward, right)
        work_doors(ground, player)
    _hurt(rules, body, harm + harm_of_place(ground, player))
    if body.y < VOID:
        body.y, body.health = max(body.y, VOID - 1.0), 0.0
    grant_for_tick(ground, rules, player)
    if should_quit(ground, rules, player) or body.health == 0:
        end(rules, player)


@kernel
def act(
    ground: Ground, rules: PackedRules, player: PlayerState, orders: np.ndarray, ticks: int
) -> None:
    """Obey an action, and run so many ticks; or with 0, as many as it takes to come to rest."""
    body = player.body
    for tick in range(ticks or LONGEST_FALL):
        if body.ended or (tick and not ticks and body.grounded and body.vy <= 0):
            break
        advance(ground, rules, player, orders[: 0 if tick else len(orders)])


@kernel
def is_harmed(ground: Ground, player: PlayerState) -> bool:
    """Whether the agent has been beaten, or is in a hazard with nothing to show for it."""
    feet = kind_at(ground, player, 0.0)
    return player.body.beaten or (player.body.worth <= 0 and (feet.lava or feet.water or feet.fire))


@inlined
def _hurt(rules: PackedRules, body: Record, harm: float) -> None:
    body.health = max(0.0, body.health - harm * rules.mortal)


@inlined
def _quadrant(yaw: float) -> int:
    """Malmo truncates here, which puts a negative yaw one quadrant off."""
    return math.trunc((yaw + 45) / 90) % 4


@kernel
def obey(ground: Ground, rules: PackedRules, player: PlayerState, order: Record) -> None:
    body, op, (first, second) = player.body, order.op, (order.values[0], order.values[1])
    for index in group(rules, COMMAND):
        grant(player, rules.each[index].amount, rules.each[index].column, False)
    for quota in range(len(player.spent)):
        player.spent[quota] += order.quotas >> quota & 1
    if order.column >= 0:
        grant(player, order.reward, order.column, True)
    if op == Op.WALK:
        _walk(ground, rules, player, order, int(first), int(second))
    elif op == Op.STEP:
        east, south = _FACING[(_quadrant(body.yaw) + int(second)) % 4]
        _walk(ground, rules, player, order, int(first) * east, int(first) * south)
    elif op == Op.TURN:
        body.yaw = 90.0 * ((_quadrant(body.yaw) + first) % 4)
        _extra_step(ground, rules, player)
    elif op == Op.LOOK:
        body.pitch += 45 * first
        _extra_step(ground, rules, player)
    elif op == Op.MOUSE:
        body.yaw += MOUSE_DEGREES * first
        body.pitch = min(max(body.pitch - MOUSE_DEGREES * second, -90.0), 90.0)
    elif op == Op.HOLD:
        body.ramp *= first != MOVE or second == body.held[MOVE]
        body.held[int(first)] = second
    elif op == Op.TELEPORT:
        _teleport(ground, rules, player, order)
    elif op == Op.QUIT:
        add_code(body, int(first))
        body.beaten = True
    elif op == Op.KILL:
        body.health = 0.0
    elif op == Op.ATTACK:
        attack(ground, rules, player)
    elif op == Op.USE:
        _use(ground, rules, player, order)
    elif op == Op.SELECT:
        body.in_hand = int(first)
    elif op == Op.DISCARD:
        discard(rules, player)
    elif op == Op.SWAP:
        swap(player.inventory, int(first), int(second))
    elif op == Op.COMBINE:
        combine(player.inventory, int(first), int(second))


@kernel
def _extra_step(ground: Ground, rules: PackedRules, player: PlayerState) -> None:
    """Malmo runs the player's physics once after a discrete move or turn, though no time passes."""
    if rules.version >= 3:
        forward, right = steer(player.body)
        _hurt(rules, player.body, travel(ground, player, forward, right))


@kernel
def _use(ground: Ground, rules: PackedRules, player: PlayerState, order: Record) -> None:
    """Discrete `use` and `jumpuse` only place blocks, in any game mode.

    `jumpuse` aims from where the eye is before the jump, at a point one block higher than usual.
    """
    body = player.body
    if rules.version < 3:
        if order.jumps:
            _walk(ground, rules, player, order, 0, 0)
        use(ground, rules, player)
        return
    distance, cell, free = in_reach(ground, player, 1.0 * order.jumps)
    underfoot = cell == (math.floor(body.x), math.floor(body.y - 1), math.floor(body.z))
    if order.jumps:
        _walk(ground, rules, player, order, 0, 0)
    placed = 0 < distance < math.inf and place(ground, rules, player, free, order.jumps)
    if placed and order.jumps and underfoot:
        body.x, body.y, body.z = free[0] + 0.5, free[1] + 1.0, free[2] + 0.5


@inlined
def _lose_momentum(rules: PackedRules, body: Record) -> None:
    body.vy, body.fallen, body.grounded = 0.0 if rules.plain else RESTING, 0.0, False


@kernel
def _walk(
    ground: Ground, rules: PackedRules, player: PlayerState, order: Record, east: int, south: int
) -> None:
    body, changes, way = player.body, changes_of(player), (1.0 * east, 0.0, 1.0 * south)
    x, y, z = at = body.x, body.y, body.z
    low, high = bounds(at, (way[0], 1.0, way[2]))
    boxes = gather(ground, changes, body.tick, low, high, player.boxes)
    jumps = order.jumps or (order.auto_jump and collides(boxes, (x + east, y, z + south)))
    if rules.version >= 3:  # A jump is only a displacement, so the body goes on gaining speed.
        if displace(ground, changes, player.boxes, body, (way[0], 1.0 * jumps, way[2]), False)[1]:
            body.vy = 0.0
        body.fallen *= not jumps
    else:
        if jumps and not collides(boxes, (x, y + 1, z)):
            body.y += 1
            _lose_momentum(rules, body)
        displace(ground, changes, player.boxes, body, way, False)
    _extra_step(ground, rules, player)
    if order.auto_fall and (order.op != Op.USE or rules.version >= 3):
        _hurt(rules, body, drop(ground, player, math.inf))
        body.vy = 0.0 if rules.plain else RESTING
    if abs(body.x % 1 - 0.5) + abs(body.z % 1 - 0.5) <= 0.01:
        body.walked += abs(east + south)
        return
    # A move that does not end in the middle of a cell touches what is there, and is undone.
    grant_for_touching(ground, rules, player)
    add_code(body, touch_code(ground, rules, player))
    back = x - body.x, 0.0, z - body.z
    if rules.version >= 3:  # If it has dropped into a hole, the hole's side stops it.
        displace(ground, changes, player.boxes, body, back, False)
    if rules.version < 3 or abs(body.x - x) + abs(body.z - z) < GAP:
        body.x, body.z, body.grounded = x, z, False
    body.bumps += 1
    _extra_step(ground, rules, player)


@inlined
def _coordinate(order: Record, axis: int, present: float) -> float:
    return order.values[axis] + (present if order.relative >> axis & 1 else 0.0)


@kernel
def _teleport(ground: Ground, rules: PackedRules, player: PlayerState, order: Record) -> None:
    body = player.body
    to = _coordinate(order, 0, body.x), _coordinate(order, 1, body.y), _coordinate(order, 2, body.z)
    body.yaw, body.pitch = _coordinate(order, 3, body.yaw), _coordinate(order, 4, body.pitch)
    low, high = bounds(to)
    if order.careful and collides(
        gather(ground, changes_of(player), body.tick, low, high, player.boxes), to
    ):
        body.bumps += 1
    elif order.moves:
        (body.x, body.y, body.z), body.vx, body.vz = to, 0.0, 0.0
        _lose_momentum(rules, body)
