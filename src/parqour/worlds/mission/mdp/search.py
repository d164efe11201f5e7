"""Trying every action from every state that a mission's agent can come to rest in."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from parqour._util.arrays import Bools, Floats, Ints
from parqour._util.compiled import inlined, kernel
from parqour._util.rng import mixed
from parqour.mdp.mdp import TooManyStatesError
from parqour.worlds.mission.actions import Actions
from parqour.worlds.mission.reading.handlers import MissionRules
from parqour.worlds.mission.reading.setup import Setup
from parqour.worlds.mission.rules.commands import Op
from parqour.worlds.mission.rules.packing import PackedRules
from parqour.worlds.mission.rules.scoring import begin_step
from parqour.worlds.mission.rules.state import (
    CLAIM,
    MissionState,
    PlayerState,
    player_in,
    room_for_boxes,
)
from parqour.worlds.mission.rules.terrain import NEVER, Ground, phase_of
from parqour.worlds.mission.rules.ticking import act, is_harmed

MAX_PAIRS = 6_000_000
MAX_BUILDING_STATES = 50_000  # Where actions break or place blocks.
MOST_CHANGES, MOST_CLAIMS = 12, 4_096  # In a state, and in a move.
MARGIN = 2  # Cells of plain flat world that are kept round all that the mission mentions.
HORIZON = 6_000  # Ticks of an animation that are looked at, for a mission with no time limit.
TOO_MANY, ENDLESS = -1, -2
MOVE = np.dtype(
    # The reward that is given every time; and at an ending the deed's own, or -inf for a defeat.
    [("reward", "f8"), ("worth", "f8")]
    + [(name, "i4") for name in ("after", "ticks", "claims")]  # `claims` is where its own stop.
    + [("bumps", "i1"), ("ends", "?")],
    align=True,
)


class Explored(NamedTuple):
    moves: np.ndarray  # MOVE [states, actions]
    acting: Bools  # [states]: false where an episode has stopped
    claims: np.ndarray  # CLAIM: rewards for the first time only, move by move
    positions: Ints  # [states, 3]
    first_tick: int  # When the agent has come to rest at the start.


class Scope(NamedTuple):
    """What the search covers, and what tells its states apart."""

    low: tuple[int, int]  # The arena's x and z.
    high: tuple[int, int]
    depth: int  # The steps after which time is up,
    at_depth: float  # and the reward then.
    timed: bool
    turns: bool
    builds: bool


class Found(NamedTuple):
    states: MissionState
    hashes: Ints  # int64 [states]
    depths: Ints  # int32 [states]
    table: Ints  # int32: each state plus 1, placed by its hash
    moves: np.ndarray
    claims: np.ndarray


def needs_clock(rules: MissionRules) -> bool:
    """Whether the time or the commands left can change what is best, beyond fitting a route in."""
    repeating = [
        rule.term for rule in rules.touches if rule.behaviour in ("constant", "oncePerTimeSpan")
    ]
    repeating += [term for _, term, once in rules.places if not once] + rules.per_command
    repeating += [time.delta for time in rules.times] + [term for _, term in rules.chats]
    codes = [code for _, code in rules.deadlines] + [quota.code for quota in rules.quotas]
    at_limits = [term for code in codes for term in rules.terms_at_end(code)]
    return (any(term.amount > 0 for term in repeating + at_limits) and bool(codes)) or any(
        time.density == "PER_TICK_ACCUMULATED" and time.delta.amount for time in rules.times
    )


def horizon(setup: Setup) -> int:
    return min([HORIZON, *(deadline for deadline, _ in setup.rules.deadlines)])


def arena(setup: Setup) -> tuple[Ints, Ints]:
    """Return the lowest and the highest (x, z) that matter. Beyond them all is alike."""
    boxes = setup.stage.swept(horizon(setup))
    markers = [marker for marker, _, _ in setup.rules.places] + setup.rules.place_quits
    points = [setup.start.point, *(item.cell for item in setup.items), *(m.point for m in markers)]
    corners = np.floor(np.concatenate([boxes[:, :3], boxes[:, 3:], points])).astype(int)[:, ::2]
    return corners.min(axis=0) - MARGIN, corners.max(axis=0) + MARGIN


def explore(
    setup: Setup, actions: Actions, timed: bool, depth: int = NEVER, at_depth: float = 0.0
) -> Explored:
    """If it is not `timed`, the time limit and the total quota are left to `max_steps`.

    Then a state that cannot be reached before `depth` steps ends the episode.
    """
    (low, high), stage, orders = arena(setup), setup.stage, actions.orders
    cycle = None
    if stage.animations and not timed:
        cycle = stage.cycle(horizon(setup) if stage.kinds.plain else HORIZON)
    ground = stage.ground(sum(cycle), cycle[1]) if cycle else stage.ground(HORIZON)
    timed_or_unending = timed or bool(stage.animations and not cycle)
    if not timed:
        totals = [quota.verbs is None for quota in setup.rules.quotas]
        setup, orders = replace(setup, rules=_untimed(setup.rules)), orders.copy()
        orders["quotas"] &= ~sum(total << index for index, total in enumerate(totals))
    walks = (orders["op"] == Op.WALK) & orders["values"].any(axis=1)
    builds = bool(np.isin(orders["op"], (Op.ATTACK, Op.USE, Op.DISCARD)).any())
    corners = (int(low[0]), int(low[1])), (int(high[0]), int(high[1]))
    scope = Scope(*corners, depth, float(at_depth), timed_or_unending, not walks.all(), builds)
    count = len(actions.first) - 1
    most, room = MAX_BUILDING_STATES if builds else MAX_PAIRS // count, 4_096
    world = ground, setup.packed(), actions._replace(orders=orders), scope
    while True:
        found, work = (
            _room_for(setup, room := min(room, most), count),
            setup.new_state(2, MOST_CLAIMS),
        )
        states = _search(*world, found, work, room_for_boxes())
        if states != TOO_MANY or room == most:
            break
        room *= 24
    if states == ENDLESS:
        raise TooManyStatesError(
            "each block of its endless ground has a reward, so it has no MDP. "
            "Wall the arena in, or reward another kind of block."
        )
    if states == TOO_MANY:
        raise TooManyStatesError(f"its agent can be in over {most:,} states, too many to solve.")
    bodies, moves = found.states.bodies[:states], found.moves[:states].copy()
    positions = np.floor([bodies[axis] for axis in "xyz"]).T.astype(int)
    claims = found.claims[: moves["claims"].max()].copy()
    return Explored(moves, ~bodies["ended"], claims, positions, int(bodies["tick"][0]))


def _room_for(setup: Setup, states: int, actions: int) -> Found:
    """Only the pages that get written take up memory."""
    rooms = {"changes": (MOST_CHANGES,), "claims": (0,), "taken": (0,)}
    pool = MissionState._make(
        np.empty((states, *rooms.get(name, array.shape[1:])), array.dtype)
        for name, array in setup.new_state(1, 0)._asdict().items()
    )
    numbers = np.empty(states, np.int64), np.empty(states, np.int32)
    table = np.zeros(2 << states.bit_length(), np.int32)
    moves = np.zeros((states, actions), MOVE), np.empty(4 * states * actions + MOST_CLAIMS, CLAIM)
    return Found(pool, *numbers, table, *moves)


def _untimed(rules: MissionRules) -> MissionRules:
    times = []
    for time in rules.times:
        if time.density == "MISSION_END":  # The same sum, given as the ticks pass.
            times += [
                time._replace(density="PER_TICK"),
                time._replace(delta=time.delta._replace(amount=0.0)),
            ]
        else:
            times.append(time)
    quotas = [
        quota._replace(limit=NEVER) if quota.verbs is None else quota for quota in rules.quotas
    ]
    return replace(
        rules, deadlines=[(NEVER, code) for _, code in rules.deadlines], times=times, quotas=quotas
    )


@kernel
def _copy(source: MissionState, index: int, target: MissionState, place: int, builds: bool) -> None:
    """The copy has claimed nothing. Its inventory matters only where it builds."""
    target.bodies[place] = source.bodies[index]
    target.bodies[place].claim_count = 0
    target.taken[place] = False
    for change in range(source.bodies[index].change_count):
        target.changes[place, change] = source.changes[index, change]
    for quota in range(source.spent.shape[1]):
        target.spent[place, quota] = source.spent[index, quota]
    for timer in range(source.ready_at.shape[1]):
        target.ready_at[place, timer] = source.ready_at[index, timer]
    for slot in range(source.inventory.shape[1] * builds):
        for part in range(2):
            target.inventory[place, slot, part] = source.inventory[index, slot, part]


@inlined
def _finely(value: float) -> int:
    return round(value * 1e6)


@kernel
def _hash(ground: Ground, rules: PackedRules, scope: Scope, player: PlayerState) -> int:
    """Hash all that tells a state from others. 64 bits make a clash most unlikely."""
    body, hashed = player.body, 1 * player.body.ended
    for value in (body.x, body.y, body.z):
        hashed = mixed(hashed, math.floor(value) if body.ended else _finely(value))
    if body.ended:
        return hashed
    for value in (
        body.yaw % 720 * scope.turns,
        body.health,
        body.vx,
        body.vz,
        body.pitch * scope.builds,
    ):
        hashed = mixed(hashed, _finely(value))
    animated = len(ground.cleared) > 0
    hashed = mixed(
        hashed, body.tick if scope.timed else phase_of(ground.moving, body.tick) * animated
    )
    hashed = mixed(hashed, (body.tick == 0) + 2 * body.in_hand * scope.builds)
    for spent in player.spent:
        hashed = mixed(hashed, spent)
    for ready_at in player.ready_at:
        hashed = mixed(hashed, max(0, ready_at - body.tick - 1))
    for slot in range(len(player.inventory) * scope.builds):
        hashed = mixed(mixed(hashed, player.inventory[slot, 0]), player.inventory[slot, 1])
    changes = 0  # A sum, as their order does not matter.
    for change in player.changes[: body.change_count]:
        left = NEVER if change.until == NEVER else change.until - body.tick
        changes += mixed(mixed(mixed(mixed(change.x, change.y), change.z), change.kind), left)
    return mixed(hashed, changes)


@inlined
def _place_in(found: Found, hashed: int) -> int:
    place = hashed & len(found.table) - 1
    while found.table[place] and found.hashes[found.table[place] - 1] != hashed:
        place = place + 1 & len(found.table) - 1
    return place


@kernel
def _search(
    ground: Ground,
    rules: PackedRules,
    actions: Actions,
    scope: Scope,
    found: Found,
    work: MissionState,
    boxes: Floats,
) -> int:
    """Search breadth first from `work`'s start. Return the count of states, or why not."""
    player, orders, nothing = player_in(work, 0, boxes), actions.orders, actions.orders[:0]
    body, states, claims = player.body, 1, 0
    begin_step(player)
    act(ground, rules, player, nothing, 0)
    # If the first moments have a reward, they become part of the first action.
    rewarded = body.ended
    for reward in player.rewards:
        rewarded |= abs(reward) > 0
    _copy(work, 1 * rewarded, found.states, 0, True)
    _copy(found.states, 0, work, 0, True)
    found.hashes[0], found.depths[0] = _hash(ground, rules, scope, player), 0
    found.table[_place_in(found, found.hashes[0])] = 1
    for state in range(len(found.hashes)):
        if state == states:
            break
        source = found.states.bodies[state]
        for action in range(found.moves.shape[1]):
            move = found.moves[state, action]
            move.claims, move.after = claims, -1
            if source.ended:
                continue
            _copy(found.states, state, work, 0, scope.builds)
            begin_step(player)
            if not body.tick:
                act(ground, rules, player, nothing, 0)
            mine = orders[actions.first[action] : actions.first[action + 1]]
            act(ground, rules, player, mine, 0)
            inside = (
                scope.low[0] <= body.x < scope.high[0] + 1
                and scope.low[1] <= body.z < scope.high[1] + 1
            )
            if not inside and (mine[-1].op != Op.TELEPORT or mine[-1].careful):
                for claim in player.claims[: body.claim_count]:
                    if claim.amount > 0:
                        return ENDLESS
                body.x, body.y, body.z = source.x, source.y, source.z
            if body.change_count > MOST_CHANGES or claims + body.claim_count > len(found.claims):
                return TOO_MANY
            for index in range(body.claim_count):
                if player.claims[index].amount:
                    found.claims[claims], claims = player.claims[index], claims + 1
            hashed = _hash(ground, rules, scope, player)
            place = _place_in(found, hashed)
            if not (found.table[place] or body.ended) and found.depths[state] + 1 >= scope.depth:
                body.ended = body.beaten = True
                body.repeatable += scope.at_depth
                hashed = _hash(ground, rules, scope, player)
                place = _place_in(found, hashed)
            if not found.table[place]:
                if states == len(found.hashes):
                    return TOO_MANY
                _copy(work, 0, found.states, states, scope.builds)
                found.hashes[states], found.depths[states] = hashed, found.depths[state] + 1
                states += 1
                found.table[place] = states
            move.after, move.claims, move.reward = found.table[place] - 1, claims, body.repeatable
            move.ticks, move.bumps, move.ends = (
                body.tick - source.tick,
                body.bumps - source.bumps,
                body.ended,
            )
            move.worth = -np.inf if body.ended and is_harmed(ground, player) else body.worth
    return states
