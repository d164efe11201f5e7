"""Videos of runners on a course."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from parqour._util.arrays import Floats, Ints
from parqour._util.formatting import number
from parqour.mdp.terminations import FAIL, GOAL, RUNNING
from parqour.render.captions import Line
from parqour.render.filming import Panel, filmed
from parqour.render.renderer import Renderer, View
from parqour.render.runner import COLOURS, GHOST, Pose
from parqour.render.video import FRAMES_PER_STEP, HOLD, Video
from parqour.worlds.course.blocks import COMPASS
from parqour.worlds.course.episodes import RunnerPolicy, places_in, play, seating
from parqour.worlds.course.layouts.factory import Factory
from parqour.worlds.course.pictures.motion import Follower, ghostly, pose_between, route_headings
from parqour.worlds.course.pictures.painter import poses_in, view_of, yaw_of
from parqour.worlds.course.pictures.pixels import batch_class
from parqour.worlds.course.pictures.scenery import Scenery
from parqour.worlds.course.rules.batch import Batch
from parqour.worlds.course.rules.progress import clear_run
from parqour.worlds.course.schema import Course

LONGEST = 400  # Steps.


class Footage(NamedTuple):
    """What happened, step by step."""

    runners: list[NDArray[np.void]]  # RUNNER [seats], before the first step and after each
    grounds: list[Ints]  # [rows, columns], likewise; or only the first, if no cell changes

    @classmethod
    def of(cls, batch: Batch) -> Self:
        return cls([batch.seats.copy()], [batch.layouts.ground[0].copy()])

    def add(self, batch: Batch) -> None:
        self.runners.append(batch.seats.copy())
        if batch.rules.changing:
            self.grounds.append(batch.layouts.ground[0].copy())


class Clip(NamedTuple):
    """One recorded episode."""

    course: Course
    scenery: Scenery
    recording: Footage
    headings: Floats | None = None  # [seats, steps + 1], where the camera turns with the route

    @property
    def steps(self) -> int:
        return len(self.recording.runners) - 1

    def runners(self, time: float) -> np.ndarray:
        return self.recording.runners[min(int(time), self.steps)]

    def heading(self, seat: int, time: float) -> float:
        if self.headings is None:
            return yaw_of(*self.scenery.heading)
        return float(self.headings[seat, min(int(time), self.steps)])

    def pose(self, seat: int, time: float) -> Pose:
        before, after = self.runners(time)[seat], self.runners(time + 1)[seat]
        heading = self.heading(seat, time)
        if time >= self.steps and before["termination"] == RUNNING:
            return Pose(before["x"] + 0.5, before["y"], before["z"] + 0.5, heading)
        return pose_between(self.course, before, after, after["action"], time, heading)

    def scenery_at(self, time: float) -> Scenery:
        """A cell changes halfway through a step."""
        grounds = self.recording.grounds
        return self.scenery.show(grounds[min(int(time + 0.5), self.steps, len(grounds) - 1)])

    def score(self, seat: int, time: float) -> str:
        total = sum(runners[seat]["reward"] for runners in self.recording.runners[: int(time) + 1])
        suffix = {GOAL: ", finished", FAIL: ", failed"}.get(self.runners(time)[seat]["termination"])
        return f"total {number(total)}" + (suffix or (", stuck" if time >= self.steps else ""))


def record(
    course: Course,
    layout: int,
    runner_policies: Sequence[RunnerPolicy],
    runners: int = 1,
    seed: int = 0,
) -> Clip:
    batch = batch_class(course).of(Factory(course), [layout], runners, seed)
    recording, scenery, headings = Footage.of(batch), Scenery(batch, 0), None
    for _ in islice(play(batch, runner_policies), min(LONGEST, batch.factory.time_limit)):
        recording.add(batch)
    if (batch.seats["termination"] == RUNNING).any():  # Do not show a stuck runner for long.
        cells = np.array(recording.runners)[["x", "z"]]
        newest = max(np.unique(path, return_index=True)[1].max() for path in cells.T)
        kept = int(newest) + 15 + batch.rules.period
        recording = recording._replace(runners=recording.runners[: kept + 1])
    if course.goes_north or scenery.heading != COMPASS["south"]:
        paths = np.array(recording.runners).T
        headings = np.array([route_headings(path, scenery.heading) for path in paths])
    return Clip(course, scenery, recording, headings)


def solo_video(
    course: Course,
    layout: int,
    runner_policies: dict[str, RunnerPolicy],
    optimal: RunnerPolicy,
    camera: str,
    size: tuple[int, int],
) -> Video:
    """Show each policy in a panel of its own, with the optimal runner as a ghost."""
    best = record(course, layout, [optimal])
    takes = {
        name: record(course, layout, [runner_policy])
        for name, runner_policy in runner_policies.items()
    }
    panels = [_solo_panel(name, take, best, camera) for name, take in takes.items()]
    panels = panels or [_solo_panel("Optimal", best, None, camera)]
    steps = max(take.steps for take in (best, *takes.values())) + HOLD
    yield from filmed(([panel(time) for panel in panels] for time in _times(steps)), size)


def _times(steps: int) -> list[float]:
    return [frame / FRAMES_PER_STEP for frame in range(steps * FRAMES_PER_STEP)]


def _solo_panel(name: str, take: Clip, ghost: Clip | None, camera: str) -> Callable[[float], Panel]:
    follower = Follower(tight=camera == "first-person")

    def draw(time: float) -> Panel:
        poses = [take.pose(0, time)]
        lines: list[Line] = [(COLOURS[0], f"{name}: {take.score(0, time)}")]
        if ghost is not None:
            lines.append((GHOST, f"Optimal: {ghost.score(0, time)}"))
            poses.append(ghostly(ghost.pose(0, time), poses[0]))
        focus = follower.follow(poses[0], take.heading(0, time))
        return Panel(view_of(take.scenery_at(time), time, poses, camera, focus), lines)

    return draw


def race_video(
    course: Course,
    layout: int,
    entries: Sequence[tuple[str, RunnerPolicy]],
    runners: int,
    camera: str,
    size: tuple[int, int],
    seed: int = 0,
) -> Video:
    """Show a race. Each entry has a colour."""
    take = record(course, layout, [runner_policy for _, runner_policy in entries], runners, seed)
    teams = seating(len(entries), runners, 0, 1)
    colours = [COLOURS[n % len(COLOURS)] for n in (teams if len(entries) > 1 else range(runners))]
    names = [f"{short(entries[team][0])} #{seat + 1}" for seat, team in enumerate(teams)]
    view = crowd_view(take, colours, camera)

    def panel(time: float) -> Panel:
        step = f"Step {min(int(time), take.steps)}"
        return Panel(view(time), [step], standings(take, time, names, colours))

    yield from filmed(([panel(time)] for time in _times(take.steps + HOLD)), size)


def crowd_view(take: Clip, colours: Sequence[str], camera: str) -> Callable[[float], View]:
    """Return what shows a crowd at any time, following the leaders of those still on the course."""
    follower = Follower(tight=camera == "first-person")
    run = clear_run(take.scenery.factory)

    def draw(time: float) -> View:
        now, lately = take.runners(time), take.runners(max(0, min(time, take.steps) - 2))
        poses = [take.pose(seat, time)._replace(colour=one) for seat, one in enumerate(colours)]
        racing = np.flatnonzero(lately["termination"] == RUNNING).tolist()
        shown, left = [poses[seat] for seat in racing], run.steps_left(now)
        leaders = sorted(racing or range(len(poses)), key=lambda seat: left[seat])
        leaders = leaders[: 1 if camera == "first-person" else 4]
        middle = Pose(*np.mean([poses[seat][:3] for seat in leaders], axis=0))
        focus = follower.follow(middle, take.heading(leaders[0], time))
        return view_of(take.scenery_at(time), time, shown, camera, focus)

    return draw


def idle_video(course: Course, layout: int, camera: str, size: tuple[int, int]) -> Video:
    """Show the movers, with the runner standing on the start."""
    batch = Batch.of(Factory(course), [layout])
    renderer, scenery, poses = Renderer(*size), Scenery(batch, 0), poses_in(batch, 0)
    # No frame is drawn ahead, as an editor drops this video at each change.
    for time in _times(min(120, max(batch.rules.period, 10))):
        yield renderer.draw(*view_of(scenery, time, poses, camera))


def standings(take: Clip, time: float, names: Sequence[str], colours: Sequence[str]) -> list[Line]:
    runners = take.runners(time)
    order = np.argsort(places_in(take.scenery.factory, runners), kind="stable")[:8]
    marks = {GOAL: " ✓", FAIL: " ✗", RUNNING: ""}
    return [
        (colours[seat], f"{place}. {names[seat]}{marks[runners[seat]['termination']]}")
        for place, seat in enumerate(order, start=1)
    ]


def short(name: str) -> str:
    return name.replace("\\", "/").rstrip("/").rpartition("/")[2][-18:]
