"""A picture or a video of a world itself."""

from pathlib import Path

from PIL import Image

from parqour.draw.course import SIZE
from parqour.files import whole
from parqour.kinds import kind_of
from parqour.kinds.base import Shot
from parqour.views.style import check_picture
from parqour.views.top_down import write_top_down
from parqour.views.video_output import VIDEOS, save
from parqour.views.watching import video_of
from parqour.worlds.reading import World


def write_world_picture(world: World, layout: int | None, camera: str, path: Path) -> None:
    """A course is drawn in 3-D, and its video shows the movers. Other videos show a best route."""
    kind, suffix = kind_of(world), path.suffix.lower()
    if suffix in VIDEOS:
        save(kind.idle_frames(Shot(layout, None, camera, SIZE)) or video_of(world), path)
        return
    check_picture(path)
    frames = kind.idle_frames(Shot(layout, None, camera, (1280, 720)))
    if frames is None or suffix in (".svg", ".pdf"):
        write_top_down(world, path, layout)
        return
    with whole(path) as scratch:
        Image.fromarray(next(frames)).save(scratch)
