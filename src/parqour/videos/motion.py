"""Smooth motion between two steps of a course."""

import math

import numpy as np

from parqour.compiled import Record
from parqour.draw.runner import GHOST, Pose
from parqour.worlds.course import COMMANDS, Course
from parqour.worlds.schema import GOAL, RUNNING


def pose_between(course: Course, before: Record, after: Record, action: int, time: float) -> Pose:
    """Return a runner's pose at `time`, whose fraction says how far the step has got."""
    share = time % 1
    start, end = (np.array([r["x"] + 0.5, r["y"], r["z"] + 0.5]) for r in (before, after))
    if before["termination"] != RUNNING:
        cheering = before["termination"] == GOAL
        hop = 0.5 * abs(math.sin(math.pi * time)) if cheering else -1.0
        return Pose(start[0], start[1] + hop, start[2], yaw=180 * cheering)

    east, up, south = np.sum([COMMANDS[c] for c in course.commands_of(course.actions[action])], 0)
    arc = 4 * share * (1 - share)
    if after["falls"]:
        edge = np.array([after["fell_x"] + 0.5, start[1], after["fell_z"] + 0.5])
        place = start + min(1, 2 * share) * (edge - start) - (0, 4 * share**2, 0)
    else:
        place = start + share * (end - start)
        if after["collisions"] and (start == end).all():  # It leans into what stopped it.
            place += 0.2 * arc * np.sign([east, 0, south])
    place[1] += 0.9 * arc * (up > 0)
    walking = bool(east or south)
    yaw = math.degrees(math.atan2(-east, south)) * min(1, 0.35 + arc) if walking else 0.0
    return Pose(place[0], place[1], place[2], yaw, math.sin(math.pi * time) * walking)


class Follower:
    """A point that trails the runner, so that the camera glides."""

    def __init__(self, tight: bool) -> None:
        self.pull = 1.0 if tight else 0.2
        self.at: np.ndarray | None = None

    def follow(self, pose: Pose) -> tuple[float, float, float]:
        target = np.array([pose.x, max(pose.y, 1), pose.z])
        self.at = target if self.at is None else self.at + self.pull * (target - self.at)
        return self.at[0], self.at[1], self.at[2]


def ghostly(ghost: Pose, runner: Pose) -> Pose:
    """A ghost fades as it nears the runner, so as not to hide it."""
    return ghost._replace(colour=GHOST, opacity=0.5 * min(1, math.dist(ghost[:3], runner[:3])))
