"""The pictures of a course that the report and the commands ask for."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from parqour._util.arrays import Floats, Ints
from parqour.envs.policy import (
    Policy,
)
from parqour.mdp.routes import Route
from parqour.render.video import Video
from parqour.worlds.course.bounds import best_known_mdp
from parqour.worlds.course.episodes import (
    by_state,
)
from parqour.worlds.course.pictures.details import cell_of, details_of
from parqour.worlds.course.pictures.scenery import Scenery
from parqour.worlds.course.rules.batch import Batch
from parqour.worlds.course.schema import Course
from parqour.worlds.kind import StateLabels
from parqour.worlds.pictures import Details, Move, Pictures, Shot, Solver

if TYPE_CHECKING:
    from parqour.worlds.course.kind import CourseKind


class CoursePictures(Pictures):
    kind: CourseKind
    world: Course

    def top_down(self, layout: int | None = None) -> Floats:
        return Scenery(Batch.of(self.kind.factory, [layout or 0]), 0).top_down()

    def top_down_details(self, layout: int | None = None) -> Details:
        return details_of(Scenery(Batch.of(self.kind.factory, [layout or 0]), 0))

    def route_cells(self, labels: StateLabels, layout: int | None, route: Route) -> Ints | None:
        if route.cells is not None:
            return np.array([(*route.cells[0][:2], Move.WALKED), *route.cells[1:]])
        batch = Batch.of(self.kind.factory, [layout or 0])
        runner = batch.seats[0]
        cells = [(runner["z"], runner["x"], Move.WALKED)]
        for action in route.actions:
            batch.step(action)
            cells.append(cell_of(runner, self.world))
        return np.array(cells)

    def frames(self, policies: Mapping[str, Policy | Floats], optimal: Solver, shot: Shot) -> Video:
        from parqour.worlds.course.pictures.video import solo_video

        layout = shot.layout or 0
        runner_policies = {
            name: self.kind.play.runner_policy(policy, layout) for name, policy in policies.items()
        }
        listed = best_known_mdp(Batch.of(self.kind.factory, [layout]), 0)
        ghost = by_state(listed, optimal(listed.mdp))
        return solo_video(self.world, layout, runner_policies, ghost, shot.camera, shot.size)

    def idle_frames(self, shot: Shot) -> Video:
        from parqour.worlds.course.pictures.video import idle_video

        return idle_video(self.world, shot.layout or 0, shot.camera, shot.size)
