"""Videos of runners on a course."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parqour.arrays import Ints
from parqour.draw.course import picture, poses_in
from parqour.draw.pixels import batch_class
from parqour.draw.renderer import Renderer
from parqour.draw.runner import COLOURS, GHOST, Pose
from parqour.draw.scenery import Scenery
from parqour.episodes.course import Driver, places_in, play, seating
from parqour.formatting import number
from parqour.sim.batch import Batch
from parqour.sim.layouts.factory import Factory
from parqour.videos import FRAMES_PER_STEP, HOLD, Video
from parqour.videos.captions import Line, captioned
from parqour.videos.motion import Follower, ghostly, pose_between
from parqour.worlds.course import Course
from parqour.worlds.schema import FAIL, GOAL, RUNNING

LONGEST = 400  # Steps.


class Recording(NamedTuple):
    """What happened, step by step."""

    runners: list[NDArray[np.void]]  # RUNNER [seats], before the first step and after each
    actions: list[Ints]  # [seats]


class Clip(NamedTuple):
    """One recorded episode."""

    course: Course
    scenery: Scenery
    recording: Recording

    @property
    def steps(self) -> int:
        return len(self.recording.actions)

    def runners(self, time: float) -> np.ndarray:
        return self.recording.runners[min(int(time), self.steps)]

    def pose(self, seat: int, time: float) -> Pose:
        before, after = self.runners(time)[seat], self.runners(time + 1)[seat]
        if time >= self.steps and before["termination"] == RUNNING:
            return Pose(before["x"] + 0.5, before["y"], before["z"] + 0.5)
        action = self.recording.actions[min(int(time), self.steps - 1)][seat]
        return pose_between(self.course, before, after, action, time)

    def score(self, seat: int, time: float) -> str:
        total = sum(runners[seat]["reward"] for runners in self.recording.runners[: int(time) + 1])
        suffix = {GOAL: ", finished", FAIL: ", failed"}.get(self.runners(time)[seat]["termination"])
        return f"total {number(total)}" + (suffix or (", stuck" if time >= self.steps else ""))


def record(
    course: Course, layout: int, drivers: Sequence[Driver], runners: int = 1, seed: int = 0
) -> Clip:
    batch = batch_class(course).of(Factory(course), [layout], runners, seed)
    recording = Recording([batch.seats.copy()], [])
    for _, actions in islice(play(batch, drivers), min(LONGEST, batch.factory.time_limit)):
        recording.runners.append(batch.seats.copy())
        recording.actions.append(actions)
    if (batch.seats["termination"] == RUNNING).any():  # Do not show a stuck runner for long.
        reach = np.maximum.accumulate([seats["z"] for seats in recording.runners]).sum(axis=1)
        kept = int(np.argmax(reach)) + 15 + batch.rules.period
        recording = Recording(recording.runners[: kept + 1], recording.actions[:kept])
    return Clip(course, Scenery(batch, 0), recording)


def solo_video(
    course: Course,
    layout: int,
    drivers: dict[str, Driver],
    optimal: Driver,
    camera: str,
    size: tuple[int, int],
) -> Video:
    """Show each driver in a panel of its own, with the optimal runner as a ghost."""
    best = record(course, layout, [optimal])
    takes = {name: record(course, layout, [driver]) for name, driver in drivers.items()}
    panels = [_solo_panel(name, take, best, camera, size) for name, take in takes.items()]
    panels = panels or [_solo_panel("Optimal", best, None, camera, size)]
    steps = max(take.steps for take in (best, *takes.values())) + HOLD
    for frame in range(steps * FRAMES_PER_STEP):
        yield np.hstack([panel(frame / FRAMES_PER_STEP) for panel in panels])


def _solo_panel(
    name: str, take: Clip, ghost: Clip | None, camera: str, size: tuple[int, int]
) -> Callable[[float], np.ndarray]:
    renderer, follower = Renderer(*size), Follower(tight=camera == "first-person")

    def draw(time: float) -> np.ndarray:
        poses = [take.pose(0, time)]
        lines: list[Line] = [(COLOURS[0], f"{name}: {take.score(0, time)}")]
        if ghost is not None:
            lines.append((GHOST, f"Optimal: {ghost.score(0, time)}"))
            poses.append(ghostly(ghost.pose(0, time), poses[0]))
        frame = picture(renderer, take.scenery, time, poses, camera, follower.follow(poses[0]))
        return captioned(frame, lines)

    return draw


def race_video(
    course: Course,
    layout: int,
    entries: Sequence[tuple[str, Driver]],
    runners: int,
    camera: str,
    size: tuple[int, int],
    seed: int = 0,
) -> Video:
    """Show a race, following those still on the course. Each entry has a colour."""
    take = record(course, layout, [driver for _, driver in entries], runners, seed)
    teams = seating(len(entries), runners, 0, 1)
    colours = [COLOURS[n % len(COLOURS)] for n in (teams if len(entries) > 1 else range(runners))]
    names = [f"{short(entries[team][0])} #{seat + 1}" for seat, team in enumerate(teams)]
    renderer, follower = Renderer(*size), Follower(tight=camera == "first-person")
    for frame in range((take.steps + HOLD) * FRAMES_PER_STEP):
        time = frame / FRAMES_PER_STEP
        now, lately = take.runners(time), take.runners(max(0, min(time, take.steps) - 2))
        poses = [take.pose(seat, time)._replace(colour=colours[seat]) for seat in range(runners)]
        shown = [
            pose
            for pose, runner in zip(poses, lately, strict=True)
            if runner["termination"] == RUNNING
        ]
        leaders = sorted(shown or poses, key=lambda pose: -pose.z)[
            : 1 if camera == "first-person" else 4
        ]
        focus = follower.follow(Pose(*np.mean([pose[:3] for pose in leaders], axis=0)))
        image = picture(renderer, take.scenery, time, shown, camera, focus)
        yield captioned(
            image, [f"Step {min(int(time), take.steps)}"], standings(now, names, colours)
        )


def idle_video(course: Course, layout: int, camera: str, size: tuple[int, int]) -> Video:
    """Show the movers, with the runner standing on the start."""
    batch = Batch.of(Factory(course), [layout])
    renderer, scenery, poses = Renderer(*size), Scenery(batch, 0), poses_in(batch, 0)
    for time in np.arange(0, min(120, max(batch.rules.period, 10)), 1 / FRAMES_PER_STEP):
        yield picture(renderer, scenery, time, poses, camera)


def standings(runners: np.ndarray, names: Sequence[str], colours: Sequence[str]) -> list[Line]:
    order = np.argsort(places_in(runners), kind="stable")[:8]
    marks = {GOAL: " ✓", FAIL: " ✗", RUNNING: ""}
    return [
        (colours[seat], f"{place}. {names[seat]}{marks[runners[seat]['termination']]}")
        for place, seat in enumerate(order, start=1)
    ]


def short(name: str) -> str:
    return name.replace("\\", "/").rstrip("/").rpartition("/")[2][-18:]
