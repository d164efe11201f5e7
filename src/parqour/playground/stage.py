"""The process that reads the text as a world, and runs whichever activity is in view."""

import gc
import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from parqour.errors import InputError, describe
from parqour.playground.activities import activity_named
from parqour.playground.activities.activity import Activity
from parqour.playground.line import Line
from parqour.playground.loading import world_of
from parqour.playground.locating import line_of
from parqour.playground.messages import NOTICE, Message, obey
from parqour.playground.scenes import scene_of
from parqour.playground.studio import Studio
from parqour.render.video import FPS
from parqour.worlds.course.layouts.factory import NoWayError
from parqour.worlds.registry import kind_of

FRAME_SECONDS = 1 / FPS


class Stage:
    def __init__(self, line: Line) -> None:
        self.line, self.studio = line, Studio(line)
        self.activities: dict[str, Activity] = {}
        self._read: tuple[object, ...] = (None, "", 0, 0)
        self._shown: Activity | None = None

    def run(self) -> None:
        taken, due = 0, monotonic()
        while True:
            moving = self._shown is not None and self._shown.is_moving
            messages = self.line.receive(max(0, due - monotonic()) if moving else None)
            self.line.send("began", taken := taken + len(messages))
            for message in messages:
                vars(self.studio).update(message.get("facts", {}))
            self._follow_text()
            self._follow_view()
            for message in messages:
                if "command" in message:
                    self._obey(message["command"])
            if self._shown is not None and self._shown.is_moving and (now := monotonic()) >= due:
                # After a hiccup it catches up by a few frames, and no more.
                due = max(due, now - 3 * FRAME_SECONDS * moving) + FRAME_SECONDS
                with self._reporting():
                    self._shown.tick()
            self.line.send("done")

    def _follow_text(self) -> None:
        studio, before = self.studio, self._read
        self._read = studio.text, studio.name, studio.layout, studio.opening
        if self._read == before or studio.text is None:
            return
        if studio.opening != before[-1]:
            studio.last_good, self.activities, self._shown = None, {}, None
        problem = None
        try:
            try:
                kind = kind_of(world_of(studio.text, studio.name))
                scene = scene_of(kind, studio.layout, studio.text)
            except NoWayError as error:  # It can still be drawn, which shows what is in the way.
                problem, kind = str(error), kind_of(error.draft)
                scene = scene_of(kind, studio.layout, studio.text)
            self.line.publish("scene", **scene)
            studio.last_good = kind
        except Exception as error:
            problem = _described(error)
        studio.is_faulty = problem is not None
        line = problem and line_of(studio.text, problem)
        self.line.publish("problem", message=problem, line=line)
        self._shown = None

    def _follow_view(self) -> None:
        name = self.studio.view
        if name not in self.activities:
            self.activities[name] = activity_named(name)(self.studio)
        if self.activities[name] is not self._shown:
            self._shown = self.activities[name]
            with self._reporting():
                self._shown.enter()

    def _obey(self, command: Message) -> None:
        with self._reporting():
            try:
                obey(self._shown, command)
            except InputError as error:  # Nothing has been done, so nothing need be lost.
                self.line.publish(NOTICE, text=str(error), bad=True)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        """An activity that fails is dropped, and starts afresh at the next message."""
        try:
            yield
        except Exception as error:
            self.line.publish(NOTICE, text=_described(error), bad=True)
            self.activities.pop(self.studio.view, None)
            self._shown = None


def _described(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory for this world. Make it smaller."
    if not isinstance(error, InputError | OSError):
        traceback.print_exception(error)
    return describe(error)


if __name__ == "__main__":
    gc.set_threshold(50_000)  # As in `cli.main`.
    if hasattr(os, "nice"):
        os.nice(10)  # Where cores are few, it draws in the gaps that training leaves.
    Stage(Line(hung_up=lambda: os._exit(0))).run()
