"""Bringing an older `run.json` up to the present format, with its meaning unchanged."""

from copy import deepcopy
from typing import Any

from parqour.agents.dqn.settings import SIMPLE
from parqour.runs.folder import FORMAT, run_id
from parqour.sim.layouts.factory import Factory
from parqour.worlds.course import Course
from parqour.worlds.schema import validate


def migrated(keys: dict[str, Any]) -> dict[str, Any]:
    for migrate in (_from_format_1,)[keys["format"] - 1 :]:
        keys = migrate(deepcopy(keys))
    return keys | {"format": FORMAT}


def _from_format_1(keys: dict[str, Any]) -> dict[str, Any]:
    """In format 1 every space in a map was dropped, walls had no reward, wind blew past them, and
    a fall took none of a mission's time. A course's time limit went by its length alone, and the
    network that was called plain read a course as a picture.
    """
    world = keys["world"]
    keys["id"] = run_id(world, keys["settings"])
    if "initial_q" in keys["settings"]:
        keys["settings"]["goal_bonus"] = 0.0
    for drawn in (world, *world.get("section", ())):
        if "map" in drawn:
            drawn["map"] = "\n".join("".join(row.split()) for row in drawn["map"].splitlines())
    if keys["settings"].get("agent") == "dqn":
        keys["settings"] = SIMPLE | {"rescale": False} | keys["settings"]
        if keys["settings"]["network"] == "plain" and world.get("observation") == "planes":
            keys["settings"]["network"] = "strided"
    if world["kind"] == "course" and world["max_steps"] is None:
        world["max_steps"] = max(100, 3 * Factory(validate(Course, world)).length)
    if world["kind"] == "mission":
        world["falls_take_time"] = False
    if world["kind"] == "grid":
        world["walls_stop_wind"] = not world["wind"]
        for cell in world["legend"].values():
            if cell["wall"]:
                cell["reward"] = None
    return keys
