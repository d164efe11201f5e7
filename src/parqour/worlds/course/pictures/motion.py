"""Smooth motion between two steps of a course."""

import math

import numpy as np
from numpy.typing import NDArray

from parqour._util.arrays import Floats
from parqour._util.compiled import Record
from parqour.mdp.terminations import GOAL, RUNNING
from parqour.render.runner import GHOST, Pose
from parqour.worlds.course.blocks import COMPASS
from parqour.worlds.course.pictures.painter import Focus, yaw_of
from parqour.worlds.course.schema import Course

LOOK_AHEAD = 8  # Steps.
SWING = 0.07  # The share of a turn that the camera makes in a frame.


def pose_between(
    course: Course, before: Record, after: Record, action: int, time: float, heading: float
) -> Pose:
    """Return a runner's pose at `time`, whose fraction says how far the step has got.

    Between steps it turns back towards `heading`, a yaw.
    """
    share = time % 1
    start, end = (np.array([r["x"] + 0.5, r["y"], r["z"] + 0.5]) for r in (before, after))
    if before["termination"] != RUNNING:
        cheering = before["termination"] == GOAL
        hop = 0.5 * abs(math.sin(math.pi * time)) if cheering else -1.0
        return Pose(start[0], start[1] + hop, start[2], yaw=heading + 180 * cheering)

    east, up, south = np.sum(course.moves_of(course.actions[action]), axis=0)
    arc = 4 * share * (1 - share)
    if after["falls"]:
        edge = np.array([after["fell_x"] + 0.5, start[1], after["fell_z"] + 0.5])
        place = start + min(1, 2 * share) * (edge - start) - (0, 4 * share**2, 0)
    else:
        place = start + share * (end - start)
        if after["collisions"] and (start == end).all():  # It leans into what stopped it.
            place += 0.2 * arc * np.sign([east, 0, south])
    place[1] += arc * (2.6 if after["throws"] else 0.9 * (up > 0))
    walking = bool(east or south)
    yaw = heading + _turn(heading, yaw_of(east, south)) * min(1, 0.35 + arc) * walking
    return Pose(place[0], place[1], place[2], yaw, math.sin(math.pi * time) * walking)


def route_headings(path: NDArray[np.void], first: tuple[int, int]) -> Floats:
    """Return a yaw for each RUNNER along a path: the compass way in which it is making ground.

    It changes only when the next few steps go another way for some cells, and so ignores a dodge.
    """
    moves = np.diff([path["x"], path["z"]]).T * (path["falls"][1:, None] == 0)
    ways, way, yaws = np.array([*COMPASS.values()]), np.array(first), []
    for step in range(len(path)):
        coming = moves[step : step + LOOK_AHEAD].sum(axis=0)
        best = ways[np.argmax(ways @ coming)]
        enough = np.clip(len(moves) - step, 2, 4)  # Less at the end, so as to face the finish.
        way = best if best @ coming >= enough + max(0, 2 * way @ coming) else way
        yaws.append(yaw_of(*way))
    return np.array(yaws)


def _turn(yaw: float, towards: float) -> float:
    """Return the shorter turn, in degrees."""
    return (towards - yaw + 180) % 360 - 180


class Follower:
    """A focus that trails the runner, so that the camera glides."""

    def __init__(self, tight: bool) -> None:
        self.pull = 1.0 if tight else 0.2
        self.at: Focus | None = None

    def follow(self, pose: Pose, heading: float = 0.0) -> Focus:
        target = Focus(pose.x, max(pose.y, 1), pose.z, heading)
        if self.at is not None:
            x, y, z = self.at[:3] + self.pull * np.subtract(target[:3], self.at[:3])
            target = Focus(x, y, z, self.at.yaw + SWING * _turn(self.at.yaw, heading))
        self.at = target
        return target


def ghostly(ghost: Pose, runner: Pose, colour: str = GHOST) -> Pose:
    """A ghost fades as it nears the runner, so as not to hide it."""
    return ghost._replace(colour=colour, opacity=0.5 * min(1, math.dist(ghost[:3], runner[:3])))
