"""A mission's actions: the commands that each stands for, and the default sets."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from parqour.errors import InputError, unknown
from parqour.worlds.mission.reading.document import Node, parse
from parqour.worlds.mission.reading.handlers import RewardTerm
from parqour.worlds.mission.reading.setup import Setup, read_setup
from parqour.worlds.mission.rules.commands import COMPASS, Command, Op, accept
from parqour.worlds.mission.rules.ticking import MOUSE_DEGREES
from parqour.worlds.mission.schema import Mission

DEFAULT_TIME_LIMIT = 1_000
HAZARDS = frozenset(("lava", "water", "fire"))
TURN_DEGREES = 45  # For each default action that turns.
_RELATIVE = ("move 1", "move -1", "strafe 1", "strafe -1", "turn 1", "turn -1")
_BARE = ("quit", "discardcurrentitem")


class Actions(NamedTuple):
    orders: np.ndarray  # ORDER: those of each action in turn
    first: np.ndarray  # int64 [actions + 1]
    releases: np.ndarray  # ORDER: one that lets go of each control that any action holds
    ticks: int  # For which each lasts, or 0 if that is until the body is at rest.


@lru_cache(8)
def _read(xml: str, seed: int, plain: bool, version: int) -> Setup:
    return read_setup(Node(parse(xml)), seed, plain=plain, version=version)


def setup_of(mission: Mission) -> Setup:
    return _read(
        mission.xml, mission.seed, mission.has_old_rule("plain_blocks"), mission.rules_version
    )


def spelt_out(action: str) -> str:
    """Return "movesouth 1;jump 1" for "south; jump"."""
    parts = (" ".join(part.split()) for part in action.split(";"))
    verbs = (f"move{part}" if part in COMPASS else part for part in parts if part)
    return ";".join(verb if " " in verb or verb in _BARE else f"{verb} 1" for verb in verbs)


def commands_of(mission: Mission) -> list[list[Command]]:
    handlers = setup_of(mission).handlers

    def accepted(text: str) -> Command:
        if (command := accept(handlers, text)) is not None:
            return command
        verbs, verb = [v.lower() for h in handlers for v in h.allowed], text.partition(" ")[0]
        problem = unknown("or barred command", verb, verbs)
        raise InputError(
            f"actions: {f'the mission does not accept `{text}`.' if verb in verbs else problem}"
        )

    return [[*map(accepted, action.split(";"))] for action in mission.actions]


def is_continuous(mission: Mission) -> bool:
    return any(one.op in (Op.HOLD, Op.MOUSE) for action in commands_of(mission) for one in action)


def actions_of(mission: Mission) -> Actions:
    setup, commands = setup_of(mission), commands_of(mission)
    every = [command for action in commands for command in action]
    held = {
        one.values[0]: one._replace(values=(one.values[0], 0.0))
        for one in every
        if one.op == Op.HOLD
    }
    first, ticks = np.cumsum([0, *map(len, commands)]), mission.ticks * is_continuous(mission)
    return Actions(setup.orders(every), first, setup.orders([*held.values()]), ticks)


def time_limit(mission: Mission) -> tuple[int, list[RewardTerm]]:
    """Return the most actions that the clock and the total quota allow, and the rewards then."""
    rules, ticks = setup_of(mission).rules, mission.ticks if is_continuous(mission) else 1
    limits = [(math.ceil(tick / ticks), code) for tick, code in rules.deadlines]
    limits += [(quota.limit, quota.code) for quota in rules.quotas if quota.verbs is None]
    steps, code = min(limits, default=(DEFAULT_TIME_LIMIT, ""))
    return mission.max_steps or min(max(steps, 1), 10**9), rules.terms_at_end(code)


def declares_goal(setup: Setup) -> bool:
    rules = setup.rules
    touches = any(wanted.types - HAZARDS for wanted, _ in rules.touch_quits)
    return touches or bool(rules.place_quits or rules.item_quits)


def default_actions(setup: Setup, ticks: int) -> Iterator[tuple[str, ...]]:
    """Yield the simplest set that moves the agent, and then any wider ones, with jumps."""

    def permitted(kind: str, actions: Sequence[str]) -> tuple[str, ...]:
        def is_taken(text: str) -> bool:
            return (
                command := accept(setup.handlers, text)
            ) is not None and command.handler.kind == kind

        return tuple(action for action in actions if all(map(is_taken, action.split(";"))))

    for walks, jumps in (
        ([f"move{way} 1" for way in COMPASS], [f"jump{way} 1" for way in COMPASS]),
        (_RELATIVE, [f"jump{walk}" for walk in _RELATIVE[:4]]),
    ):
        leaps = [f"{jump};{walk}" for jump, walk in zip(jumps, walks, strict=False)]
        if permitted("DiscreteMovement", [walk for walk in (*walks, *jumps) if "turn" not in walk]):
            sets = (
                permitted("DiscreteMovement", one)
                for one in (walks, [*walks, *jumps], [*walks, *jumps, *leaps])
            )
            yield from dict.fromkeys(filter(None, sets))
            return
    speed = next((h.turn_speed for h in setup.handlers if h.kind == "ContinuousMovement"), 0)
    turn, mouse = (
        f"{min(1, TURN_DEGREES / (ticks * speed or 1)):.4g}",
        round(TURN_DEGREES / MOUSE_DEGREES),
    )
    ways = [f"tp ~{east} ~0 ~{south}" for east, south in COMPASS.values()]
    for kind, actions in (
        (
            "ContinuousMovement",
            [
                "move 1",
                "move 1;jump 1",
                "strafe -1",
                "strafe 1",
                "move -1",
                f"turn -{turn}",
                f"turn {turn}",
            ],
        ),
        (
            "HumanLevel",
            [
                "forward 1",
                "forward 1;sprint 1;jump 1",
                "left 1",
                "right 1",
                "back 1",
                f"movemouse -{mouse} 0",
                f"movemouse {mouse} 0",
            ],
        ),
        ("AbsoluteMovement", ways),
        ("AbsoluteMovement", ["tpz ~-1", "tpz ~1", "tpx ~-1", "tpx ~1"]),
    ):
        if chosen := permitted(kind, actions):
            yield chosen
            return
    raise InputError(
        "it permits no command that moves the agent. Add <DiscreteMovementCommands/> or "
        "<ContinuousMovementCommands/>, or name --actions."
    )
