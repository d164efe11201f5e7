"""Trying every action from every state that a mission's agent can come to rest in."""

import math
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from parqour.mdps.course import TooManyStatesError
from parqour.missions.reading.handlers import MissionRules
from parqour.missions.reading.setup import Setup
from parqour.missions.simulating.commands import Command
from parqour.missions.simulating.episode import Episode, Grant

MAX_STATES = 60_000
MARGIN = 2  # Cells of plain flat world that are kept round all that the mission mentions.
HORIZON = 6_000  # Ticks of an animation that are looked at, for a mission with no time limit.
HAZARDS = frozenset(("lava", "water", "fire"))


class Move(NamedTuple):
    after: int
    reward: float  # What is given every time.
    claims: tuple[tuple[Hashable, float], ...]  # Rewards for the first time only.
    bumps: int
    ends: bool = False
    worth: float = 0.0  # Of a terminal step: the deed's own reward, or -inf if it is a defeat.
    ticks: int = 1  # More in a fall.


class Explored(NamedTuple):
    moves: list[list[Move]]  # [states][actions]. A state where an episode stopped has none.
    positions: np.ndarray  # int [states, 3]
    first_tick: int  # When the agent has come to rest at the start.


def play_action(episode: Episode, command: Command | None) -> list[Grant]:
    """Carry out one command, then tick until the agent is at rest."""
    grants = episode.advance([command] if command else [])
    while episode.termination is None and not episode.body.grounded:
        grants += episode.advance()
    return grants


def needs_clock(rules: MissionRules) -> bool:
    """Whether the time or the commands left can change what is best, beyond fitting a route in."""
    repeating = [
        rule.term for rule in rules.touches if rule.behaviour in ("constant", "oncePerTimeSpan")
    ]
    repeating += [term for _, term, once in rules.places if not once] + rules.per_command
    repeating += [time.delta for time in rules.times]
    codes = [code for _, code in rules.deadlines] + [quota.code for quota in rules.quotas]
    at_limits = [term for code in codes for term in rules.terms_at_end(code)]
    return (any(term.amount > 0 for term in repeating + at_limits) and bool(codes)) or any(
        time.density == "PER_TICK_ACCUMULATED" and time.delta.amount for time in rules.times
    )


def arena(setup: Setup) -> tuple[np.ndarray, np.ndarray]:
    """Return the lowest and the highest (x, z) that matter. Beyond them all is alike."""
    ticks = min([HORIZON, *(deadline for deadline, _ in setup.rules.deadlines)])
    edits = setup.stage.at(ticks).edits
    markers = [marker for marker, _, _ in setup.rules.places] + setup.rules.place_quits
    points = [setup.start.point, *(item.cell for item in setup.items), *(m.point for m in markers)]
    corners = np.floor(np.concatenate([edits[:, :3], edits[:, 3:6], points])).astype(int)[:, ::2]
    return corners.min(axis=0) - MARGIN, corners.max(axis=0) + MARGIN


def explore(setup: Setup, commands: list[Command], timed: bool) -> Explored:
    """If it is not `timed`, the time limit and the total quota are left to `max_steps`."""
    (west, north), (east, south) = (corner.tolist() for corner in arena(setup))
    clock = _clock(setup, timed)
    setup = setup if timed else replace(setup, rules=_untimed(setup.rules))
    turns = any(command.verb[4:] not in ("north", "south", "west", "east") for command in commands)

    def key(episode: Episode) -> Hashable:
        body = episode.body
        if episode.termination is not None:
            return tuple(map(math.floor, body.point))
        waits = tuple(
            max(0, episode.cooldown_left(i) - 1) if i in episode.fired_at else 0
            for i in range(len(setup.rules.touches))
        )
        place = tuple(round(value, 6) for value in body.point)
        return (
            place,
            turns and body.yaw % 720,
            body.health,
            episode.spent,
            waits,
            clock(episode.tick),
            not episode.tick,
        )

    first, settled = Episode(setup), Episode(setup)
    # If the first moments have a reward, they become part of the first action.
    granted = any(grant.term.amount for grant in play_action(settled, None))
    episodes = [first if granted or settled.termination is not None else settled]
    numbers, moves = {key(episodes[0]): 0}, []
    for source in episodes:
        row: list[Move] = []
        for command in commands if source.termination is None else ():
            episode = source.branch()
            grants = [] if episode.tick else play_action(episode, None)
            grants += play_action(episode, command) if episode.termination is None else []
            inside = west <= episode.body.x < east + 1 and north <= episode.body.z < south + 1
            if not inside and command.handler.kind == "DiscreteMovement":
                if any(grant.claim and grant.term.amount > 0 for grant in grants):
                    raise TooManyStatesError(
                        "each block of its endless ground has a reward, so it has no MDP. "
                        "Wall the arena in, or reward another kind of block."
                    )
                episode.body.x, episode.body.y, episode.body.z = source.body.point
            after = numbers.setdefault(key(episode), len(numbers))
            if after == len(episodes):
                episodes.append(episode)
            move = _move(after, grants, episode, episode.bumps - source.bumps)
            row.append(move._replace(ticks=episode.tick - source.tick))
        moves.append(row)
        if len(episodes) > MAX_STATES:
            raise TooManyStatesError(
                f"its agent can be in over {MAX_STATES:,} states, too many to solve. "
                "Shrink the arena or shorten the time limit; a script can still play it."
            )
    positions = np.floor([episode.body.point for episode in episodes]).astype(int)
    return Explored(moves, positions, episodes[0].tick)


def _clock(setup: Setup, timed: bool) -> Callable[[int], int]:
    """Return a function from a tick to all about it that matters."""
    if not (timed or setup.stage.animations):
        return lambda tick: 0
    ticks = min([HORIZON, *(deadline for deadline, _ in setup.rules.deadlines)])
    if timed or (cycle := setup.stage.cycle(ticks)) is None:
        return lambda tick: tick
    first, period = cycle
    return lambda tick: tick if tick < first else first + (tick - first) % period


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
    return replace(
        rules, deadlines=[], times=times, quotas=[q for q in rules.quotas if q.verbs is not None]
    )


def _move(after: int, grants: list[Grant], episode: Episode, bumps: int) -> Move:
    counted = [grant for grant in grants if grant.term.dimension == 0]
    reward = sum(grant.term.amount for grant in counted if grant.claim is None)
    claims = tuple(
        (grant.claim, grant.term.amount)
        for grant in counted
        if grant.claim is not None and grant.term.amount
    )
    if episode.termination is None:
        return Move(after, reward, claims, bumps)
    worth = sum(grant.term.amount for grant in counted if not grant.routine)
    x, y, z = map(math.floor, episode.body.point)
    harmful = worth <= 0 and episode.terrain.at(x, y, z).key in HAZARDS
    return Move(
        after, reward, claims, bumps, True, -math.inf if episode.beaten or harmful else worth
    )
