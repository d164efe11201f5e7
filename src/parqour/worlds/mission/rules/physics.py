"""One tick of Minecraft 1.11's player: its keys, momentum, friction and harm."""

import math

import numpy as np

from parqour._util.compiled import Record, expanded, inlined, kernel
from parqour.worlds.mission.rules.collision import Vector, bounds, collides, displace, gather
from parqour.worlds.mission.rules.state import (
    BACK,
    CROUCH,
    EYE,
    FORWARD,
    JUMP,
    LEFT,
    MOVE,
    PITCH,
    RIGHT,
    SPRINT,
    STRAFE,
    TURN,
    PlayerState,
)
from parqour.worlds.mission.rules.terrain import Ground, block_at

GRAVITY, AIR_DRAG, AIR_FRICTION = 0.08, float(np.float32(0.98)), 0.91
RESTING = -GRAVITY * AIR_DRAG  # The vertical speed of a body that stands still.
JUMP_SPEED, JUMP_WAIT, SPRINT_JUMP = float(np.float32(0.42)), 10, 0.2
WALKING, FLOATING, SPRINTING = 0.1, 0.02, 1.3  # Accelerations, and sprinting's factor on them.
GRIP = 0.16277136  # (0.6 * AIR_FRICTION)^3, so that ordinary ground gives WALKING.
KEY_SHARE, CROUCHING, RAMP_TICKS = 0.98, 0.3, 6
WATER_DRAG, LAVA_DRAG, SINKING, SWIMMING, CLIMBING_OUT = 0.8, 0.5, 0.02, 0.04, 0.3
CLINGING, CLIMBING = 0.15, 0.2  # The most speed on a ladder, and the speed up one.
STILL = 0.003  # A slower speed is none.
SAFE_DROP, VOID = 3, -64
# For each tick. In Minecraft a hit protects for 10 ticks, but Malmo cuts that to 1.
LAVA_HARM = 4.0


@expanded
def changes_of(player: PlayerState) -> np.ndarray:
    return player.changes[: player.body.change_count]


@kernel
def kind_at(ground: Ground, player: PlayerState, up: float) -> Record:
    """Return the KIND that is so far above the middle of the feet."""
    body = player.body
    x, y, z = math.floor(body.x), math.floor(body.y + up), math.floor(body.z)
    return ground.kinds[block_at(ground, changes_of(player), body.tick, x, y, z)]


@kernel
def _within(
    ground: Ground, player: PlayerState, at: Vector, side: float, end: float
) -> tuple[int, ...]:
    """Count the cells of water, lava, soul sand and web in a body's box, less some margins."""
    (low, high), changes = bounds(at), changes_of(player)
    water = lava = soul_sand = web = 0
    for x in range(math.floor(low[0] + side), math.ceil(high[0] - side)):
        for z in range(math.floor(low[2] + side), math.ceil(high[2] - side)):
            for y in range(math.floor(low[1] + end), math.ceil(high[1] - end)):
                kind = ground.kinds[block_at(ground, changes, player.body.tick, x, y, z)]
                water, lava = water + kind.water, lava + kind.lava
                soul_sand, web = soul_sand + kind.soul_sand, web + kind.web
    return water, lava, soul_sand, web


@kernel
def turn_head(body: Record) -> None:
    held = body.held
    body.yaw += held[TURN]
    if held[TURN] or held[PITCH]:
        body.pitch = min(max(body.pitch + held[PITCH], -90.0), 90.0)


@kernel
def steer(body: Record) -> tuple[float, float]:
    """Return the push forwards and to the right that the controls ask for."""
    held = body.held
    body.ramp = min(body.ramp + 1, RAMP_TICKS)
    body.pace += (held[MOVE] - body.pace) * body.ramp / RAMP_TICKS
    share = CROUCHING if held[CROUCH] else 1.0
    held[STRAFE] *= share  # Malmo scales the setting itself, so it dies away.
    forward = share * (body.pace + held[FORWARD] - held[BACK])
    body.sprinting = (body.sprinting or held[SPRINT] != 0) and forward >= 0.8 and not body.blocked
    return KEY_SHARE * forward, KEY_SHARE * (held[STRAFE] + share * (held[RIGHT] - held[LEFT]))


@inlined
def _accelerate(body: Record, forward: float, right: float, acceleration: float) -> None:
    """v += a (forward f + right r) / max(1, |push|), for unit vectors f and r of its heading."""
    push = math.hypot(forward, right)
    if push >= 0.01:
        scale, yaw = acceleration / max(1.0, push), math.radians(body.yaw)
        body.vx -= scale * (forward * math.sin(yaw) + right * math.cos(yaw))
        body.vz += scale * (forward * math.cos(yaw) - right * math.sin(yaw))


@kernel
def travel(ground: Ground, player: PlayerState, forward: float, right: float) -> float:
    """Move the body on by one tick. Return the harm of any landing."""
    body, at = player.body, (player.body.x, player.body.y, player.body.z)
    swims = _within(ground, player, at, 0.001, 0.401)[0] > 0
    wades = swims or _within(ground, player, at, 0.1, 0.4)[1] > 0
    body.vx, body.vy, body.vz = _or_none(body.vx), _or_none(body.vy), _or_none(body.vz)
    body.jump_wait = max(0, body.jump_wait - 1) if body.held[JUMP] else 0
    if body.held[JUMP] and wades:
        body.vy += SWIMMING
    elif body.held[JUMP] and body.grounded and not body.jump_wait:
        body.vy, body.jump_wait = JUMP_SPEED, JUMP_WAIT
        _accelerate(body, 1.0, 0.0, SPRINT_JUMP * body.sprinting)
    if swims:
        body.fallen = 0.0
    if wades:
        return _swim(ground, player, forward, right, WATER_DRAG if swims else LAVA_DRAG)

    friction, acceleration = AIR_FRICTION, FLOATING
    if body.grounded:
        friction *= kind_at(ground, player, -1.0).slipperiness
        acceleration = WALKING * GRIP / friction**3
    _accelerate(body, forward, right, acceleration * (SPRINTING if body.sprinting else 1.0))
    if kind_at(ground, player, 0.0).climbable:
        body.vx = min(max(body.vx, -CLINGING), CLINGING)
        body.vz = min(max(body.vz, -CLINGING), CLINGING)
        body.vy, body.fallen = max(body.vy, 0.0 if body.held[CROUCH] else -CLINGING), 0.0
    harm = _coast(ground, player)
    if body.blocked and kind_at(ground, player, 0.0).climbable:
        body.vy = CLIMBING
    body.vx, body.vz = body.vx * friction, body.vz * friction
    body.vy = (body.vy - GRAVITY) * AIR_DRAG
    return harm


@inlined
def _or_none(speed: float) -> float:
    return speed if abs(speed) >= STILL else 0.0


@kernel
def _swim(ground: Ground, player: PlayerState, forward: float, right: float, drag: float) -> float:
    body, depth = player.body, player.body.y
    _accelerate(body, forward, right, FLOATING)
    harm = _coast(ground, player)
    body.vx, body.vy, body.vz = body.vx * drag, body.vy * drag - SINKING, body.vz * drag
    if body.blocked:  # At a bank it is lifted, if there is dry room above.
        out = body.x + body.vx, depth + 0.6 + body.vy, body.z + body.vz
        (low, high), (water, lava, _, _) = bounds(out), _within(ground, player, out, 0.0, 0.0)
        boxes = gather(ground, changes_of(player), body.tick, low, high, player.boxes)
        if not (water or lava or collides(boxes, out)):
            body.vy = CLIMBING_OUT
    return harm


@kernel
def _coast(ground: Ground, player: PlayerState) -> float:
    """Move the body by its velocity, and let what it meets change that."""
    body, way = player.body, (player.body.vx, player.body.vy, player.body.vz)
    before, crouching = (body.x, body.y, body.z), body.held[CROUCH] != 0
    if body.webbed:
        way = 0.25 * way[0], 0.05 * way[1], 0.25 * way[2]
        body.vx = body.vy = body.vz = body.fallen = 0.0
    stopped = displace(ground, changes_of(player), player.boxes, body, way, crouching)
    body.walked += math.hypot(body.x - before[0], body.z - before[2])
    bounces = stopped[1] and not crouching and kind_at(ground, player, -0.2).slime
    body.vx, body.vz = (0.0 if stopped[0] else body.vx), (0.0 if stopped[2] else body.vz)
    if stopped[1]:
        body.vy = -body.vy if bounces and body.vy < 0 else 0.0
    _, _, soul_sand, web = _within(ground, player, (body.x, body.y, body.z), 0.001, 0.001)
    slowing = 0.4**soul_sand
    if bounces and body.grounded and abs(body.vy) < 0.1:  # Slime is sticky to walk on.
        slowing *= 0.4 + 0.2 * abs(body.vy)
    body.vx, body.vz, body.webbed = body.vx * slowing, body.vz * slowing, web > 0
    body.fallen = 0.0 if bounces else body.fallen + max(0.0, before[1] - body.y)
    return _landing(body)


@inlined
def _landing(body: Record) -> float:
    if not body.grounded:
        return 0.0
    harm, body.fallen = max(0, math.ceil(body.fallen - SAFE_DROP - 1e-6)), 0.0
    return harm


@kernel
def drop(ground: Ground, player: PlayerState, distance: float) -> float:
    """Lower the body by up to `distance`, with no momentum. Return the harm of any landing."""
    body = player.body
    while distance > 0 and body.y > VOID - 1:
        stride, before = min(distance, 8.0), body.y
        displace(ground, changes_of(player), player.boxes, body, (0.0, -stride, 0.0), False)
        body.fallen, distance = (
            body.fallen + before - body.y,
            0.0 if body.grounded else distance - stride,
        )
    if kind_at(ground, player, 0.0).water:
        body.fallen = 0.0
    return _landing(body)


@kernel
def fall_plainly(ground: Ground, player: PlayerState) -> float:
    """The tick of format 1, whose stored tables count on its timing in liquids."""
    body, feet = player.body, kind_at(ground, player, 0.0)
    if feet.water or feet.lava:
        body.vy = body.vy * (WATER_DRAG if feet.water else LAVA_DRAG) - SINKING
    else:
        body.vy = (body.vy - GRAVITY) * 0.98
    harm = drop(ground, player, -body.vy)
    body.vy *= not body.grounded
    return harm


@kernel
def harm_of_place(ground: Ground, player: PlayerState) -> float:
    feet, head = kind_at(ground, player, 0.0), kind_at(ground, player, EYE)
    if feet.lava or head.lava:
        return LAVA_HARM
    return 1.0 * (feet.fire or head.fire or head.smothers)
