"""Building: the optimum, the best route and `check`'s findings, and a course's movers in 3-D."""

from typing import Any

from parqour._util.formatting import counted, number
from parqour.errors import InputError
from parqour.mdp.terminations import GOAL
from parqour.playground.activities.activity import Activity
from parqour.render.video import Video
from parqour.reporting import words
from parqour.solver.check import check
from parqour.solver.solve import Solved
from parqour.worlds.course.kind import CourseKind
from parqour.worlds.pictures import Shot

SIZE = (800, 450)


class Building(Activity):
    _frames: Video | None = None
    _has_movers = False

    def enter(self) -> None:
        studio = self.studio
        if studio.last_good is None:
            return
        self._frames = self._from_the_start()
        if self._frames is not None:
            studio.show(next(self._frames))
            kind = studio.kind
            self._has_movers = isinstance(kind, CourseKind) and kind.factory.rules.period > 1
        if not studio.is_faulty:
            self.publish("verdict", working=True)
            try:
                self.publish("verdict", **self._verdict())
            except InputError as error:
                self.publish("verdict", optimum=None, notes=[str(error)])

    def _from_the_start(self) -> Video | None:
        shot = Shot(self.studio.numbered_layout, None, "overview", SIZE)
        return self.studio.kind.pictures.idle_frames(shot)

    def _verdict(self) -> dict[str, Any]:
        kind, layout = self.studio.kind, self.studio.numbered_layout
        solved, checked = Solved(kind.world, layout), check(kind.world, layout)
        path, mdp = solved.path, solved.mdp
        if not mdp.deterministic:  # On a course, only a real episode can be drawn.
            path = kind.play.route(solved.best_stationary, mdp, mdp.starts[0], layout)
        names = kind.encoding.action_words
        actions = [
            names(state)[action] for state, action in zip(path.states, path.actions, strict=False)
        ]
        luck = "" if mdp.deterministic else ", in one episode"
        misses = mdp.has_goal and mdp.deterministic and path.termination != GOAL
        astray = ", which reaches no goal" if misses else ""
        return {
            "optimum": None if solved.optimum is None else number(solved.optimum),
            "about": "the best possible return"
            + f", on average over {counted(len(mdp.starts), 'start')}" * (len(mdp.starts) > 1),
            "route": f"{counted(len(actions), 'step')}{luck}{astray}",
            "actions": words.route(actions),
            "cells": kind.pictures.route_cells(solved.labels, layout, path),
            "findings": [{"message": one.message, "cells": one.cells} for one in checked.findings],
            "notes": [*dict.fromkeys([*solved.notes, *checked.notes])],
        }

    @property
    def is_moving(self) -> bool:
        return self._frames is not None and self._has_movers and self.studio.watched

    def tick(self) -> None:
        if self._frames is not None and (frame := next(self._frames, None)) is not None:
            self.studio.show(frame)
        else:
            self._frames = self._from_the_start()
