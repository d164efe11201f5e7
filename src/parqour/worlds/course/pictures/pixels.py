"""Observations that are first-person pictures."""

from functools import cached_property

import numpy as np

from parqour._util.threads import in_parts
from parqour.render.camera import Camera, facing
from parqour.render.faces import Faces, joined
from parqour.render.renderer import Renderer
from parqour.render.runner import figure
from parqour.worlds.course.pictures.painter import poses_in
from parqour.worlds.course.pictures.scenery import Scenery
from parqour.worlds.course.rules.batch import Batch
from parqour.worlds.course.schema import Course

EYE = (0.5, 1.62, 0.1)  # From the corner of the runner's cell.
_CAMERA = facing(EYE, 0, 30, 115)  # Low and wide, so that the cells to either side show.


class PixelBatch(Batch):
    """A batch whose observation is uint8 [3, pixels, pixels]: red, green and blue planes."""

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return (3, *[self.factory.course.view.pixels] * 2)

    @cached_property
    def _sceneries(self) -> dict[int, tuple[int, Scenery]]:
        return {}

    def observe(self, seats: np.ndarray | None = None) -> np.ndarray:
        chosen = np.arange(len(self.seats)) if seats is None else seats
        out = np.empty((len(chosen), *self.observation_shape), np.uint8)
        mine, slots = self.seats[chosen], chosen // self.runners.shape[1]
        eyes = (np.stack([mine["x"], mine["y"], mine["z"]], axis=1) + EYE).astype(np.float32)
        facts = chosen, slots, self.numbers[slots], self.phases[slots], mine["z"]
        each = [*zip(*(one.tolist() for one in facts), eyes, out, strict=True)]

        def look(part: slice) -> None:
            renderer = Renderer(out.shape[3], out.shape[2], samples=1)
            for *which, eye, planes in each[part]:
                renderer.draw_plainly(self._faces(*which), Camera(eye, *_CAMERA[1:]), planes)

        in_parts(look, len(chosen), least=8)
        return out

    def _faces(self, seat: int, slot: int, layout: int, phase: int, row: int) -> Faces:
        if slot not in self._sceneries or self._sceneries[slot][0] != layout:
            self._sceneries[slot] = layout, Scenery(self, slot, from_north=True)
        faces = self._sceneries[slot][1].show(self.layouts.ground[slot]).faces(phase, row)
        rivals = poses_in(self, seat)[1:] if self.runners.shape[1] > 1 else ()
        return joined([faces, *map(figure, rivals)]) if rivals else faces


def batch_class(course: Course) -> type[Batch]:
    return PixelBatch if course.observation == "pixels" else Batch
