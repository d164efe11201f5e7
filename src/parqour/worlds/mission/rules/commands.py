"""An accepted command, as compiled code takes it."""

import math
import re
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from parqour.errors import InputError
from parqour.worlds.mission.reading.document import Node
from parqour.worlds.mission.reading.handlers import TICK_MS
from parqour.worlds.mission.rules.state import CONTROLS, SLOTS


class Op(IntEnum):
    """What to do, and what an order's first values then are."""

    NOTHING = 0
    WALK = 1  # Cells east and south.
    STEP = 2  # 1 or -1, and quarter turns to the right of the way faced.
    TURN = 3  # Quarter turns.
    LOOK = 4  # Eighths of a turn down.
    MOUSE = 5  # Right and up.
    HOLD = 6  # One of the CONTROLS, and its value.
    TELEPORT = 7  # x, y, z, yaw and pitch.
    QUIT = 8  # A code.
    KILL = 9
    ATTACK = 10
    USE = 11
    SELECT = 12  # A slot of the hotbar.
    DISCARD = 13
    SWAP = 14  # Two slots.
    COMBINE = 15  # The slot to fill, and the one to take from.


ORDER = np.dtype(
    [("values", "f8", (5,)), ("reward", "f8")]
    # Bits for the quotas that it uses and the values that are relative; its reward's column, or -1.
    + [(name, "i8") for name in ("op", "quotas", "relative", "column")]
    # Whether a teleport changes the position, and whether it stops short of a solid block.
    + [(name, "?") for name in ("jumps", "auto_jump", "auto_fall", "moves", "careful")],
    align=True,
)


COMPASS = {"north": (0, -1), "south": (0, 1), "west": (-1, 0), "east": (1, 0)}
_SIGNED = ("move", "strafe", "jumpmove", "jumpstrafe", "turn", "look")
# Each handler's verbs, in the order that Malmo lists them.
VERBS = {
    "ContinuousMovement": ("jump", "move", "pitch", "strafe", "turn", "crouch", "attack", "use"),
    "AbsoluteMovement": ("tpx", "tpy", "tpz", "tp", "setYaw", "setPitch"),
    "DiscreteMovement": (
        *("move", "jumpmove", "strafe", "jumpstrafe", "turn"),
        *(f"{how}{way}" for how in ("move", "jump") for way in ("north", "east", "south", "west")),
        *("jump", "look", "attack", "use", "jumpuse"),
    ),
    "Inventory": (
        "swapInventoryItems",
        "combineInventoryItems",
        "discardCurrentItem",
        *(f"hotbar.{slot}" for slot in range(1, 10)),
    ),
    "Chat": ("chat",),
    "SimpleCraft": ("craft",),
    "NearbyCraft": ("craftNearby",),
    "NearbySmelt": ("smeltNearby",),
    "Place": ("place",),
    "MissionQuit": ("quit",),
    "HumanLevel": (
        "forward",
        "back",
        "left",
        "right",
        "jump",
        "sneak",
        "sprint",
        "use",
        "attack",
        "moveMouse",
        *(f"hotbar.{slot}" for slot in range(1, 10)),
    ),
}
_HARMLESS_CHAT = ("/say", "/me", "/time", "/weather", "/difficulty", "/gamerule", "/title")


class Command(NamedTuple):
    """An accepted command."""

    handler: "Handler"
    verb: str
    argument: str
    op: Op = Op.NOTHING
    values: tuple[float, ...] = ()
    flags: dict[str, Any] = {}  # The other fields of its ORDER.

    @property
    def text(self) -> str:
        return f"{self.verb} {self.argument}".strip()


class Handler:
    def __init__(self, node: Node, agent: str = "") -> None:
        self.node, self.kind, self.agent = node, node.name.removesuffix("Commands"), agent
        self._walking = {"auto_jump": node.flag("autoJump"), "auto_fall": node.flag("autoFall")}
        self.turn_speed = node.number("turnSpeedDegs", 180) * TICK_MS / 1000  # Degrees a tick.
        self.allowed = list(VERBS[self.kind])
        self._verbs = set(map(str.lower, self.allowed))
        node.allow("ModifierList")
        for modifiers in node:
            listed = {entry.text for entry in modifiers}
            kind = modifiers.choice("type", ("allow-list", "deny-list"), "deny-list")
            allows = kind == "allow-list"
            self.allowed = [verb for verb in self.allowed if (verb in listed) == allows]
            # The game compares entries with the verb in lower case, so setYaw never matches.
            self._verbs = {verb for verb in self._verbs if (verb in listed) == allows}

    def accept(self, verb: str, argument: str) -> Command | None:
        """Return the command if this handler takes it. Raise if it cannot be simulated."""
        if verb not in self._verbs:
            return None
        command = Command(self, verb, argument)
        if verb.startswith("hotbar."):
            slot = (int(verb[-1]) - 1,)
            return command if argument == "0" else command._replace(op=Op.SELECT, values=slot)
        match self.kind:
            case "DiscreteMovement":
                return self._discrete(command)
            case "AbsoluteMovement":
                return _absolute(command)
            case "ContinuousMovement" | "HumanLevel":
                return self._held(command)
            case "Inventory":
                return self._inventory(command)
            case "Chat":
                return self._chat(command)
            case "MissionQuit":
                return command._replace(op=Op.QUIT)
        raise self.node.refusal(f"crafting or placing, as `{verb}` does", "Leave it out.")

    def _discrete(self, command: Command) -> Command | None:
        verb, flags = command.verb, self._walking | {"jumps": command.verb.startswith("jump")}
        if verb in ("attack", "use", "jumpuse"):
            return command._replace(op=Op.ATTACK if verb == "attack" else Op.USE, flags=flags)
        if verb not in _SIGNED:
            return command._replace(op=Op.WALK, values=COMPASS.get(verb[4:], (0, 0)), flags=flags)
        sign = float(np.sign(_number(verb, command.argument or "0")))
        if verb in ("turn", "look"):
            return command._replace(op=Op[verb.upper()], values=(sign,))
        if not (sign or flags["jumps"]):
            return None
        return command._replace(op=Op.STEP, values=(sign, verb.endswith("strafe")), flags=flags)

    def _held(self, command: Command) -> Command | None:
        verb, argument = {"sneak": "crouch"}.get(command.verb, command.verb), command.argument
        if verb == "movemouse":
            if not (match := re.fullmatch(r"([-+]?\d{1,9}) ([-+]?\d{1,9})( [-+]?\d+)?", argument)):
                return None
            return command._replace(op=Op.MOUSE, values=(int(match[1]), int(match[2])))
        value = float(argument == "1")
        if verb in ("move", "strafe", "turn", "pitch"):
            value = min(max(_number(verb, argument), -1), 1)
            value *= self.turn_speed if verb in ("turn", "pitch") else 1
        return command._replace(op=Op.HOLD, values=(CONTROLS.index(verb), value))

    def _inventory(self, command: Command) -> Command | None:
        if command.verb == "discardcurrentitem":
            return command._replace(op=Op.DISCARD)
        slots = [word.lower().removeprefix("inventory:") for word in command.argument.split()]
        if any(":" in slot for slot in slots):
            raise self.node.refusal("containers", "Use only the agent's own slots.")
        if len(slots) != 2 or not all(
            s.isdecimal() and len(s) < 3 and int(s) < SLOTS for s in slots
        ):
            return None
        op = Op.SWAP if command.verb.startswith("swap") else Op.COMBINE
        return command._replace(op=op, values=tuple(map(int, slots)))

    def _chat(self, command: Command) -> Command:
        name, *words = command.argument.split() or [""]
        if not name.startswith("/") or name in _HARMLESS_CHAT or "night_vision" in words:
            return command
        if words[:1] in (["@p"], ["@a"], ["@r"], ["@e"], [self.agent]):
            words = words[1:]
        if name == "/kill":
            return command if words else command._replace(op=Op.KILL)
        if name != "/tp":
            raise self.node.refusal(f"the chat command {name:.40}", "Only /kill and /tp act.")
        if len(words) not in (3, 5):
            raise InputError(
                "the chat command /tp takes x, y and z, and then perhaps a yaw and a pitch."
            )
        # Minecraft reads a whole x or z as the middle of that block.
        centres = [0.5 * (n in (0, 2) and w.lstrip("-").isdecimal()) for n, w in enumerate(words)]
        command = _teleport(command, dict(enumerate(words)))
        return command._replace(values=tuple(np.add(command.values[: len(words)], centres)))


def _absolute(command: Command) -> Command | None:
    """A coordinate that begins with ~ is Parqour's own, for actions that move by teleport."""
    axes = {
        "tp": (0, 1, 2),
        "tpx": (0,),
        "tpy": (1,),
        "tpz": (2,),
        "setyaw": (3,),
        "setpitch": (4,),
    }
    words = command.argument.split(" ")
    if len(words) != len(axes[command.verb]):
        return None
    command = _teleport(command, dict(zip(axes[command.verb], words, strict=True)))
    values = (
        tuple(np.array(command.values, np.float32).tolist())
        if command.flags["moves"]
        else command.values
    )
    return command._replace(
        values=values, flags=command.flags | {"careful": "~" in command.argument}
    )


def _teleport(command: Command, words: dict[int, str]) -> Command:
    """`words` are some of x, y, z, yaw and pitch, by their places. The rest stay as they are."""
    every = [words.get(axis, "~") for axis in range(5)]
    values = tuple(_number(command.verb, word.removeprefix("~") or "0") for word in every)
    relative = sum(word.startswith("~") << axis for axis, word in enumerate(every))
    flags = {"relative": relative, "moves": min(words) < 3}
    return command._replace(op=Op.TELEPORT, values=values, flags=flags)


def _number(verb: str, argument: str) -> float:
    try:
        number = float(argument)
    except ValueError:
        number = math.nan
    if not abs(number) < 3e7:
        raise InputError(f"the command `{verb}` needs a number where it has {argument!r:.40}.")
    return number


def accept(handlers: list[Handler], text: str) -> Command | None:
    """Offer a command to each handler in turn."""
    verb, _, argument = text.strip().partition(" ")
    return next(
        filter(None, (handler.accept(verb.lower(), argument) for handler in handlers)), None
    )
