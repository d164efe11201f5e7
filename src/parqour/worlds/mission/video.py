"""Videos of an agent in a Malmo mission."""

import math
from collections.abc import Callable, Mapping
from itertools import islice

import numpy as np

from parqour._util.formatting import number
from parqour.mdp.terminations import RUNNING
from parqour.render.camera import facing, orbiting
from parqour.render.captions import Line, captioned
from parqour.render.faces import joined
from parqour.render.renderer import Renderer
from parqour.render.runner import COLOURS, GHOST, Pose, figure
from parqour.render.video import FRAMES_PER_STEP, HOLD, Video
from parqour.worlds.course.pictures.motion import Follower, ghostly
from parqour.worlds.mission.actions import is_continuous
from parqour.worlds.mission.env import MissionSlots
from parqour.worlds.mission.pictures import faces_round
from parqour.worlds.mission.rules.episode import Moment
from parqour.worlds.mission.rules.state import EYE
from parqour.worlds.mission.schema import Mission

LONGEST = 150  # Steps.
_ORBITS = {"chase": (11, 0, 48, 50), "overhead": (30, 180, 75, 30), "overview": (32, -50, 50, 35)}
Story = list[tuple[Moment, float]]  # After each action: the moment, and the reward so far.
# Given each observation in turn, it returns an action, or None to stop.
Pilot = Callable[[np.ndarray], int | None]


def story_of(mission: Mission, pilot: Pilot) -> Story:
    slots, total = MissionSlots(mission, 1), 0.0
    slots.start(np.arange(1), {})
    story = [(slots.moment(0), total)]
    for action in islice(
        iter(lambda: pilot(slots.observe()), None), min(LONGEST, slots.time_limit)
    ):
        (reward,), (termination,), _ = slots.step([action])
        story.append((slots.moment(0), total := total + reward))
        if termination != RUNNING:
            break
    return story


def mission_video(
    mission: Mission,
    stories: Mapping[str, Story],
    ghost: Story | None,
    camera: str,
    size: tuple[int, int],
) -> Video:
    turns = is_continuous(mission)
    panels = [_panel(name, story, ghost, turns, camera, size) for name, story in stories.items()]
    for frame in range((max(map(len, (ghost or [], *stories.values()))) + HOLD) * FRAMES_PER_STEP):
        yield np.hstack([panel(frame / FRAMES_PER_STEP) for panel in panels])


def _at(story: Story, time: float) -> tuple[Moment, float]:
    return story[min(int(time), len(story) - 1)]


def _pose(story: Story, time: float, turns: bool) -> Pose:
    """A body that `turns` faces its own heading. Any other faces the way that it steps."""
    moments = [_at(story, time + ahead)[0] for ahead in (0, 1)]
    before, after = (np.array([*moment.point, moment.body["yaw"]]) for moment in moments)
    after[1] = max(after[1], before[1] - 6)
    east, _, south, _ = after - before
    x, y, z, yaw = before + time % 1 * (after - before)
    moves = math.hypot(east, south) > 0.05
    yaw = math.degrees(math.atan2(-east, south)) if moves and not turns else yaw
    return Pose(x, y, z, yaw, math.sin(math.pi * time) if moves else 0.0)


def _panel(
    name: str, story: Story, ghost: Story | None, turns: bool, camera: str, size: tuple[int, int]
) -> Callable[[float], np.ndarray]:
    renderer, follower = Renderer(*size), Follower(tight=camera == "first-person")

    def draw(time: float) -> np.ndarray:
        (moment, total), poses = _at(story, time), [_pose(story, time, turns)]
        lines: list[Line] = [(COLOURS[0], f"{name}: total {number(total)}")]
        if ghost is not None:
            lines.append((GHOST, f"Optimal: total {number(_at(ghost, time)[1])}"))
            poses.append(ghostly(_pose(ghost, time, turns), poses[0]))
        x, y, z = focus = follower.follow(poses[0])[:3]
        if camera == "first-person":
            yaw = poses[0].yaw if turns else moment.body["yaw"]
            view, top, poses = facing((x, y + EYE, z), yaw, 25, 70), None, []
        else:  # Roofs and the tops of walls are cut away, so that the agent can be seen.
            view, top = (
                orbiting((x, y, z + 1), *_ORBITS[camera]),
                math.floor(moment.point[1] + 0.5) + 1,
            )
        blocks = faces_round(moment.terrain, focus, [item for _, item in moment.items()], top)
        scene = joined([blocks, *map(figure, poses)])
        return captioned(renderer.draw(scene, view, np.round(focus), haze=90), lines)

    return draw
