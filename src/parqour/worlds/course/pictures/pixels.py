"""Observations that are first-person pictures."""

from functools import cached_property

import numpy as np

from parqour._util.threads import in_parts
from parqour.render.camera import facing
from parqour.render.faces import joined
from parqour.render.renderer import Renderer
from parqour.render.runner import figure
from parqour.worlds.course.pictures.painter import poses_in
from parqour.worlds.course.pictures.scenery import Scenery
from parqour.worlds.course.rules.batch import Batch
from parqour.worlds.course.schema import Course

PITCH, DEGREES = 30, 115  # Low and wide, so that the cells to either side show.


class PixelBatch(Batch):
    """A batch whose observation is uint8 [3, pixels, pixels]: red, green and blue planes."""

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return (3, *[self.factory.course.view.pixels] * 2)

    @cached_property
    def _sceneries(self) -> dict[int, tuple[int, Scenery]]:
        return {}

    def observe(self, seats: np.ndarray | None = None) -> np.ndarray:
        chosen = range(len(self.seats)) if seats is None else seats.tolist()
        out = np.empty((len(chosen), *self.observation_shape), np.uint8)

        def look(part: slice) -> None:
            renderer = Renderer(out.shape[3], out.shape[2], samples=1)
            for seat, planes in zip(chosen[part], out[part], strict=True):
                planes[:] = self._picture(seat, renderer).transpose(2, 0, 1)

        in_parts(look, len(chosen), least=8)
        return out

    def _picture(self, seat: int, renderer: Renderer) -> np.ndarray:
        slot = seat // self.runners.shape[1]
        if slot not in self._sceneries or self._sceneries[slot][0] != self.numbers[slot]:
            self._sceneries[slot] = self.numbers[slot], Scenery(self, slot, from_north=True)
        me, *rivals = poses_in(self, seat)
        faces = (
            self._sceneries[slot][1].show(self.layouts.ground[slot]).faces(self.phases[slot], me.z)
        )
        faces = joined([faces, *map(figure, rivals)]) if rivals else faces
        camera = facing((me.x, me.y + 1.62, me.z - 0.4), 0, PITCH, DEGREES)
        return renderer.draw(faces, camera, camera.eye)


def batch_class(course: Course) -> type[Batch]:
    return PixelBatch if course.observation == "pixels" else Batch
