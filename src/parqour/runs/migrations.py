"""Bringing an older `run.json` up to the present format, with its meaning unchanged."""

from copy import deepcopy
from typing import Any

from parqour.agents.dqn.settings import DqnSettings
from parqour.runs.folder import FORMAT, run_id
from parqour.worlds.course.layouts.factory import Factory
from parqour.worlds.course.schema import Course
from parqour.worlds.schema import validate

# What the DQN's settings of format 2 are when they do nothing.
_ADDED_IN_FORMAT_2 = {
    "optimiser": "adam",
    "gap_widening": 0.0,
    "trace_decay": 1.0,
    "exploring_starts": 0.0,
    "stop_at": None,
    "rescale": False,
}


def migrated(keys: dict[str, Any]) -> dict[str, Any]:
    for migrate in (_from_format_1, _from_format_2)[keys["format"] - 1 :]:
        keys = migrate(deepcopy(keys))
    return keys | {"format": FORMAT}


def _from_format_1(keys: dict[str, Any]) -> dict[str, Any]:
    """In format 1 every space in a map was dropped, walls had no reward, wind blew past them, and
    a fall took none of a mission's time. A mission's blocks had no shapes, and an action's second
    command was dropped. A course's time limit went by its length alone, its
    checkpoints were passed by being south of them, and its blocks had no parts. The network that
    was called plain read a course as a picture.
    """
    world = keys["world"]
    keys["id"] = run_id(world, keys["settings"])
    if "initial_q" in keys["settings"]:
        keys["settings"]["goal_bonus"] = 0.0
    for drawn in (world, *world.get("section", ())):
        if "map" in drawn:
            drawn["map"] = "\n".join("".join(row.split()) for row in drawn["map"].splitlines())
    if keys["settings"].get("agent") == "dqn":
        keys["settings"] = _ADDED_IN_FORMAT_2 | keys["settings"]
        if keys["settings"]["network"] == "plain" and world.get("observation") == "planes":
            keys["settings"]["network"] = "strided"
    if world["kind"] == "course":
        for block in world["blocks"].values():
            block |= {"belt": False, "slippery": False, "bounce": 0}
        factory = Factory(validate(Course, world | {"checkpoints_run_south": True}))
        world["max_steps"] = world["max_steps"] or max(100, 3 * factory.length)
        lines = factory.rules.checkpoints.each["row"]
        world["checkpoints_run_south"] = bool((lines <= factory.rules.start_z).any())
    if world["kind"] == "mission":
        world |= {"falls_take_time": False, "plain_blocks": True}
        world["actions"] = [action.partition(";")[0] for action in world["actions"]]
    if world["kind"] == "grid":
        world["walls_stop_wind"] = not world["wind"]
        for cell in world["legend"].values():
            if cell["wall"]:
                cell["reward"] = None
    return keys


def _from_format_2(keys: dict[str, Any]) -> dict[str, Any]:
    """The DQN had other networks and more settings, which are kept apart as `retired`."""
    keys["world"]["rules_version"] = 2
    if (settings := keys["settings"]).get("agent") == "dqn":
        retired = {
            key: settings.pop(key) for key in [*settings] if key not in DqnSettings.model_fields
        }
        settings["retired"] = retired | {"network": settings["network"]}
        settings["network"] = "own" if settings["network"] == "own" else "plain"
        settings |= {"visits": False, "loss": "huber", "persistence_end": settings["persistence"]}
    return keys
