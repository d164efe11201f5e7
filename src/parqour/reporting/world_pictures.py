"""A picture or a video of a world itself, or a picture of an agent in it."""

from pathlib import Path

import numpy as np
from PIL import Image

from parqour._util.files import whole_output
from parqour.errors import InputError, unknown
from parqour.grading.adapters.agents import AgentLike, adapt_agent
from parqour.grading.grade import policy_of, table_for
from parqour.grading.mistakes import compare
from parqour.reporting.q_map import write_q_map
from parqour.reporting.routes import write_routes
from parqour.reporting.style import Picture, check_picture, figure_at
from parqour.reporting.top_down import write_top_down
from parqour.reporting.video_output import VIDEOS, save
from parqour.reporting.watching import video_of
from parqour.solver.solution import Solution
from parqour.worlds.course.pictures.painter import CAMERAS, SIZE
from parqour.worlds.pictures import Shot
from parqour.worlds.registry import kind_of
from parqour.worlds.schema import World


def write_world_picture(world: World, layout: int | None, camera: str, path: Path) -> None:
    """A course is drawn in 3-D, and its video shows the movers. Other videos show a best route."""
    kind, suffix = kind_of(world), path.suffix.lower()
    if suffix in VIDEOS:
        save(kind.pictures.idle_frames(Shot(layout, None, camera, SIZE)) or video_of(world), path)
        return
    check_picture(path)
    frames = kind.pictures.idle_frames(Shot(layout, None, camera, (1280, 720)))
    if frames is None or suffix in (".svg", ".pdf"):
        write_top_down(world, path, layout)
        return
    with whole_output(path) as scratch:
        Image.fromarray(next(frames)).save(scratch)


def write_agent_picture(
    world: World, agent: AgentLike, path: Path | None, layout: int | None = None, title: str = ""
) -> Picture:
    """On a grid, draw an agent's Q-values or its choices; elsewhere, its route beside the best."""
    adapted = adapt_agent(agent, world, layout)
    if adapted.kind.pictures.as_grid() is not None:
        return write_q_map(adapted.kind, table_for(adapted), path, title=title)
    kind, policy = policy_of(adapted, layout)
    kind.pictures.top_down(layout)  # Says so if there is no map.
    if policy is None:
        policy = np.eye(kind.mdp(layout).actions)[Solution(kind.mdp(layout)).best_stationary]
    routes = compare(kind, policy, kind.layouts.one(layout), (), {})
    return write_routes(world, title or "route", routes, path)


def world_figure(
    world: World, layout: int | None = None, camera: str = "overview", path: Path | None = None
) -> Picture:
    """A course is drawn in 3-D, and any other world from above."""
    kind = kind_of(world)
    kind.layouts.check(layout)
    if camera not in CAMERAS:
        raise InputError(unknown("camera", camera, CAMERAS))
    if (frames := kind.pictures.idle_frames(Shot(layout, None, camera, (960, 540)))) is None:
        return write_top_down(world, path, layout)
    with figure_at(path, 9.6, 5.4) as figure:
        axes = figure.add_axes((0, 0, 1, 1))
        axes.imshow(next(frames))
        axes.set_axis_off()
        figure.set_layout_engine("none")
    return figure
