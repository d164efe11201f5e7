"""A mission's rewards and quit conditions, as data."""

import math
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeAlias

from parqour.worlds.mission.reading.document import Node
from parqour.worlds.mission.reading.materials import Material, block_name, dye

Point: TypeAlias = tuple[float, float, float]
TICK_MS = 50
DIED = "MALMO_AGENT_DIED"
MAX_QUOTAS = 60
BEHAVIOURS = ("oncePerBlock", "onceOnly", "oncePerTimeSpan", "constant")
DENSITIES = ("PER_TICK", "PER_TICK_ACCUMULATED", "MISSION_END")


class RewardTerm(NamedTuple):
    amount: float
    dimension: int = 0


class Wanted(NamedTuple):
    """Which blocks or items an entry is about. No colours or no variants means any."""

    types: frozenset[str]
    colours: frozenset[str]
    variants: frozenset[str]

    def matches(self, what: Material, loosely: bool = False) -> bool:
        """A block with no colour fails a test of colour for a reward, and passes it for a quit."""
        return what.key in self.types and all(
            not asked or has in asked or (loosely and not has)
            for asked, has in ((self.colours, what.colour), (self.variants, what.variant))
        )


class Marker(NamedTuple):
    point: Point
    tolerance: float
    code: str = ""


class TouchReward(NamedTuple):
    wanted: Wanted
    term: RewardTerm
    behaviour: str
    cooldown_ms: float


class TimeReward(NamedTuple):
    initial: float
    delta: RewardTerm
    density: str


class Quota(NamedTuple):
    verbs: frozenset[str] | None  # None is every verb.
    limit: int
    code: str


@dataclass
class MissionRules:
    per_command: list[RewardTerm] = field(default_factory=list)
    touches: list[TouchReward] = field(default_factory=list)
    # With whether it comes once.
    places: list[tuple[Marker, RewardTerm, bool]] = field(default_factory=list)
    pickups: list[tuple[Wanted, RewardTerm]] = field(default_factory=list)
    times: list[TimeReward] = field(default_factory=list)
    terminations: list[tuple[str, RewardTerm]] = field(default_factory=list)
    death: list[RewardTerm] = field(default_factory=list)  # One for each RewardForMissionEnd.
    touch_quits: list[tuple[Wanted, str]] = field(default_factory=list)
    item_quits: list[tuple[Wanted, str]] = field(default_factory=list)
    place_quits: list[Marker] = field(default_factory=list)
    deadlines: list[tuple[int, str]] = field(default_factory=list)  # A tick, and its code.
    quotas: list[Quota] = field(default_factory=list)
    discards: list[tuple[Wanted, RewardTerm]] = field(default_factory=list)
    chats: list[tuple[re.Pattern[str], RewardTerm]] = field(default_factory=list)
    subgoals: list[Marker] = field(default_factory=list)
    quit_codes: list[str] = field(default_factory=list)  # Of the `quit` command.
    other_dimensions: set[int] = field(default_factory=set)

    @cached_property
    def dimensions(self) -> list[int]:
        return sorted({0, *self.other_dimensions})

    @cached_property
    def codes(self) -> list[str]:
        """Every quit code that there can be, death's first. Ask once all handlers are read."""
        codes = [code for _, code in (*self.touch_quits, *self.item_quits, *self.deadlines)]
        codes += [marker.code for marker in self.place_quits] + [
            quota.code for quota in self.quotas
        ]
        return list(dict.fromkeys([DIED, *self.quit_codes, *codes]))

    @property
    def for_meeting(self) -> list[tuple[Wanted, RewardTerm]]:
        """The rewards for touching a block or picking an item up."""
        return [(rule.wanted, rule.term) for rule in self.touches] + self.pickups

    def terms_at_end(self, code: str) -> list[RewardTerm]:
        parts = code.lower().split(";") if code else []
        return [term for part in parts for name, term in self.terminations if name.lower() == part]

    def read(self, node: Node, agent: str) -> bool:
        """Take in a handler, and return whether it is a reward or a quit that is known."""
        dimension = node.whole("dimension", 0, low=0) if node.name.startswith("Reward") else 0
        self.other_dimensions.add(dimension)

        def term(entry: Node, key: str = "reward", *default: float) -> RewardTerm:
            return RewardTerm(entry.number(key, *default) * _share(entry, agent), dimension)

        def entries(name: str, *attributes: str) -> list[Node]:
            node.allow(name)
            for entry in node:
                entry.allow_attributes(
                    *attributes, "reward", "description", "distribution", "amount"
                )
            return node.all(name)

        looks, place = ("type", "colour", "variant"), ("x", "y", "z", "tolerance")
        match node.name:
            case "RewardForSendingCommand":
                node.allow_attributes("reward", "dimension", "distribution")
                self.per_command.append(term(node, "reward", -1))
            case "RewardForTouchingBlockType":
                for entry in entries("Block", *looks, "behaviour", "cooldownInMs"):
                    how = (
                        entry.choice("behaviour", BEHAVIOURS, BEHAVIOURS[0]),
                        entry.number("cooldownInMs", 1000),
                    )
                    self.touches.append(TouchReward(_wanted(entry), term(entry), *how))
            case "RewardForReachingPosition":
                for entry in entries("Marker", *place, "oneshot"):
                    self.places.append((_marker(entry), term(entry), entry.flag("oneshot", True)))
            case "RewardForCollectingItem":
                self.pickups += [(_wanted(entry), term(entry)) for entry in entries("Item", *looks)]
            case "RewardForDiscardingItem":
                self.discards += [
                    (_wanted(entry), term(entry)) for entry in entries("Item", *looks)
                ]
            case "RewardForSendingMatchingChatMessage":
                self.chats += [
                    (_pattern(entry), term(entry)) for entry in entries("ChatMatch", "regex")
                ]
            case "ObservationFromSubgoalPositionList":
                self.subgoals = [*map(_marker, entries("Point", *place))]
            case "RewardForTimeTaken":
                self.times.append(
                    TimeReward(
                        node.number("initialReward", 0),
                        term(node, "delta"),
                        node.choice("density", DENSITIES),
                    )
                )
            case "RewardForMissionEnd":
                self.terminations += [
                    (entry.word("description"), term(entry)) for entry in entries("Reward")
                ]
                self.death.append(term(node, "rewardForDeath", 0))
            case "AgentQuitFromTouchingBlockType":
                self.touch_quits += [
                    (_wanted(entry), _code(entry)) for entry in entries("Block", *looks)
                ]
            case "AgentQuitFromCollectingItem":
                self.item_quits += [
                    (_wanted(entry), _code(entry)) for entry in entries("Item", *looks)
                ]
            case "AgentQuitFromReachingPosition":
                self.place_quits += map(_marker, entries("Marker", *place))
            case "AgentQuitFromTimeUp" | "ServerQuitFromTimeUp":
                self.deadlines.append(
                    (max(1, math.ceil(node.number("timeLimitMs") / TICK_MS)), _code(node))
                )
            case "AgentQuitFromReachingCommandQuota":
                for entry in entries("Quota", "commands", "quota"):
                    verbs = frozenset(entry.word("commands").lower().split())
                    self.quotas.append(Quota(verbs, entry.whole("quota", low=0), _code(entry)))
                if node.word("total", ""):
                    self.quotas.append(Quota(None, node.whole("total", low=0), _code(node)))
                if len(self.quotas) > MAX_QUOTAS:
                    raise node.fault(f"the limit is {MAX_QUOTAS} quotas.")
            case _:
                return False
        return True


def _share(node: Node, agent: str) -> float:
    """Return the agent's part of a reward that is shared out as "A:1 B:0.5"."""
    text = node.word("distribution", "") or node.word("rewardDistribution", "")
    shares = dict(part.partition(":")[::2] for part in text.split())
    if not all(re.fullmatch(r"-?\d{1,9}(\.\d*)?", share) for share in shares.values()):
        raise node.fault('a distribution is written as "Name:0.5 Other:1".')
    return float(shares.get(agent, 0)) if shares else 1.0


def _pattern(node: Node) -> re.Pattern[str]:
    try:
        return re.compile(node.word("regex"), re.IGNORECASE)
    except re.error as error:
        raise node.fault(f"its regex cannot be read: {error}.") from None


def _code(node: Node) -> str:
    return node.word("description", "")


def _marker(node: Node) -> Marker:
    return Marker(node.point(), node.number("tolerance", 0.5), _code(node))


def _wanted(node: Node) -> Wanted:
    names = node.word("type").lower().split()
    if node.name == "Block":
        names = [block_name(node, name).removeprefix("flowing_") for name in names]
    colours = frozenset(dye(node, colour) for colour in node.word("colour", "").split())
    return Wanted(frozenset(names), colours, frozenset(node.word("variant", "").lower().split()))
