"""A picture or a film of a world itself."""

from pathlib import Path

import numpy as np
from PIL import Image

from parqour.draw.course import SIZE, picture, poses_in
from parqour.draw.renderer import Renderer
from parqour.draw.scenery import Scenery
from parqour.files import whole
from parqour.sim.batch import Batch
from parqour.sim.layouts.factory import Factory
from parqour.views.films import film_of
from parqour.views.plans import write_plan
from parqour.views.style import check_picture
from parqour.views.video import FRAMES_PER_STEP, VIDEOS, Film, save
from parqour.worlds.course import Course
from parqour.worlds.reading import World


def write_portrait(world: World, layout: int | None, camera: str, path: Path) -> None:
    """A course is drawn in 3-D, and its film shows the movers. Other films show a best route."""
    if path.suffix.lower() in VIDEOS:
        is_course = isinstance(world, Course)
        save(_idling(world, layout, camera, SIZE) if is_course else film_of(world), path)  # type: ignore[arg-type]
        return
    check_picture(path)
    if isinstance(world, Course) and path.suffix.lower() not in (".svg", ".pdf"):
        with whole(path) as scratch:
            Image.fromarray(next(_idling(world, layout, camera, (1280, 720)))).save(scratch)
    else:
        write_plan(world, path, layout)


def _idling(course: Course, layout: int | None, camera: str, size: tuple[int, int]) -> Film:
    batch = Batch.of(Factory(course), [layout or 0])
    renderer, scenery, poses = Renderer(*size), Scenery(batch, 0), poses_in(batch, 0)
    for time in np.arange(0, min(120, max(batch.rules.period, 10)), 1 / FRAMES_PER_STEP):
        yield picture(renderer, scenery, time, poses, camera)
