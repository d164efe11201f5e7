"""Videos of an agent in a Malmo mission."""

import math
from collections.abc import Callable

import numpy as np

from parqour.arrays import Ints
from parqour.draw.camera import facing, orbiting
from parqour.draw.faces import joined
from parqour.draw.renderer import Renderer
from parqour.draw.runner import COLOURS, GHOST, Pose, figure
from parqour.formatting import number
from parqour.mdps.mdp import Mdp
from parqour.mdps.routes import Walker, follow
from parqour.missions.pictures import faces_round
from parqour.missions.simulating.body import EYE
from parqour.missions.simulating.episode import Episode
from parqour.missions.tabulating.mdp import commands_of, setup_of
from parqour.missions.tabulating.search import play_action
from parqour.videos import FRAMES_PER_STEP, HOLD, Video
from parqour.videos.captions import Line, captioned
from parqour.videos.motion import Follower, ghostly
from parqour.worlds.mission import Mission

LONGEST = 150  # Steps.
_ORBITS = {"chase": (11, 0, 48, 50), "overhead": (30, 180, 75, 30), "overview": (32, -50, 50, 35)}
Story = list[tuple[Episode, float]]  # After each action: the episode, and the reward so far.


def mission_video(
    mission: Mission,
    mdp: Mdp,
    policies: dict[str, Walker],
    optimal: Ints,
    camera: str,
    size: tuple[int, int],
) -> Video:
    best = _play(mission, mdp, optimal)
    stories = {name: _play(mission, mdp, policy) for name, policy in policies.items()}
    ghost = None if mdp.slack else best
    panels = [_panel(name, story, ghost, camera, size) for name, story in stories.items()]
    panels = panels or [_panel("Optimal" if ghost else "Best known", best, None, camera, size)]
    for frame in range((max(map(len, (best, *stories.values()))) + HOLD) * FRAMES_PER_STEP):
        yield np.hstack([panel(frame / FRAMES_PER_STEP) for panel in panels])


def _play(mission: Mission, mdp: Mdp, policy: Walker) -> Story:
    episode, commands = Episode(setup_of(mission)), commands_of(mission)
    story, total = [], 0.0
    for action in [None, *follow(mdp, policy, 0, longest=LONGEST).actions[:LONGEST]]:
        if episode.termination is None:
            grants = play_action(episode, None if action is None else commands[action])
            total += sum(grant.term.amount for grant in grants if not grant.term.dimension)
            story.append((moment := episode.branch(), total))
            moment.taken = episode.taken
    return story


def _at(story: Story, time: float) -> tuple[Episode, float]:
    return story[min(int(time), len(story) - 1)]


def _pose(story: Story, time: float) -> Pose:
    before, after = (np.array(_at(story, time + ahead)[0].body.point) for ahead in (0, 1))
    after[1] = max(after[1], before[1] - 6)
    east, _, south = after - before
    yaw = math.degrees(math.atan2(-east, south)) if east or south else _at(story, time)[0].body.yaw
    x, y, z = before + time % 1 * (after - before)
    return Pose(x, y, z, yaw, math.sin(math.pi * time) if east or south else 0.0)


def _panel(
    name: str, story: Story, ghost: Story | None, camera: str, size: tuple[int, int]
) -> Callable[[float], np.ndarray]:
    renderer, follower = Renderer(*size), Follower(tight=camera == "first-person")

    def draw(time: float) -> np.ndarray:
        (episode, total), poses = _at(story, time), [_pose(story, time)]
        lines: list[Line] = [(COLOURS[0], f"{name}: total {number(total)}")]
        if ghost is not None:
            lines.append((GHOST, f"Optimal: total {number(_at(ghost, time)[1])}"))
            poses.append(ghostly(_pose(ghost, time), poses[0]))
        x, y, z = focus = follower.follow(poses[0])[:3]
        items = [
            item for index, item in enumerate(episode.setup.items) if index not in episode.taken
        ]
        if camera == "first-person":
            view, top, poses = facing((x, y + EYE, z), episode.body.yaw, 25, 70), None, []
        else:  # Roofs and the tops of walls are cut away, so that the agent can be seen.
            view, top = (
                orbiting((x, y, z + 1), *_ORBITS[camera]),
                math.floor(episode.body.y + 0.5) + 1,
            )
        scene = joined([faces_round(episode.terrain, focus, items, top), *map(figure, poses)])
        return captioned(renderer.draw(scene, view, np.round(focus), haze=90), lines)

    return draw
