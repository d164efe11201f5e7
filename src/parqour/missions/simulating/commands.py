"""Which handler accepts a command, and whether the engine can carry it out."""

import math
from typing import NamedTuple

from parqour.errors import InputError
from parqour.missions.reading.document import Node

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
    ),
}
_HARMLESS_CHAT = ("/say", "/me", "/time", "/weather", "/difficulty", "/gamerule", "/title")


class Command(NamedTuple):
    """An accepted command."""

    handler: "Handler"
    verb: str
    argument: str
    numbers: tuple[float, ...] = ()


class Handler:
    def __init__(self, node: Node) -> None:
        self.node, self.kind = node, node.name.removesuffix("Commands")
        self.auto_jump, self.auto_fall = node.flag("autoJump"), node.flag("autoFall")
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
        numbers: tuple[float, ...] = ()
        match self.kind:
            case "DiscreteMovement" if verb in ("attack", "use", "jumpuse"):
                raise self.node.refusal(
                    f"breaking or placing blocks, as `{verb}` does", "Leave it out."
                )
            case "DiscreteMovement" if verb in _SIGNED:
                numbers = _numbers(verb, argument or "0", 1)
                if verb in ("move", "strafe") and not numbers[0]:
                    return None
            case "AbsoluteMovement":
                if len(argument.split(" ")) != (3 if verb == "tp" else 1):
                    return None
                numbers = _numbers(verb, argument, 3 if verb == "tp" else 1)
            case "ContinuousMovement" if verb in ("turn", "pitch"):
                numbers = _numbers(verb, argument, 1)
            case "ContinuousMovement" | "HumanLevel" if argument not in ("0", "0.0", "-0.0"):
                fix = "Use DiscreteMovementCommands, and list it first."
                raise self.node.refusal(f"continuous movement, such as `{verb} {argument}`", fix)
            case "SimpleCraft" | "NearbyCraft" | "NearbySmelt" | "Place":
                raise self.node.refusal(f"crafting or placing, as `{verb}` does", "Leave it out.")
            case "Inventory" if verb == "discardcurrentitem":
                raise self.node.refusal("discarding items", "Leave that command out.")
            case "Chat" if argument.startswith("/"):
                name, *words = argument.split()
                known = name in ("/kill", "/tp", *_HARMLESS_CHAT) or "night_vision" in words
                if not known:
                    raise self.node.refusal(
                        f"the chat command {name:.40}", "Only /kill and /tp act."
                    )
        return Command(self, verb, argument, numbers)


def _numbers(verb: str, argument: str, count: int) -> tuple[float, ...]:
    try:
        numbers = tuple(map(float, argument.split()))
    except ValueError:
        numbers = ()
    if len(numbers) != count or not all(math.isfinite(n) and abs(n) < 3e7 for n in numbers):
        raise InputError(
            f"the command `{verb} {argument:.40}` needs {count} number(s) after its verb."
        )
    return numbers


def accept(handlers: list[Handler], text: str) -> Command | None:
    """Offer a command to each handler in turn."""
    verb, _, argument = text.strip().partition(" ")
    return next(
        filter(None, (handler.accept(verb.lower(), argument) for handler in handlers)), None
    )
