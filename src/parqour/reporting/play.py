"""A person runs the course with the keyboard."""

import secrets
from collections.abc import Sequence
from itertools import chain, count

import numpy as np

from parqour._util.formatting import number
from parqour.grading.races import Entry
from parqour.mdp.terminations import FAIL, GOAL, RUNNING
from parqour.render.captions import Line, captioned
from parqour.render.renderer import Renderer
from parqour.render.runner import COLOURS
from parqour.render.video import FRAMES_PER_STEP, Video
from parqour.reporting.video_output import SHIFT, Window
from parqour.solver.solution import Solution
from parqour.worlds.course.blocks import COMPASS
from parqour.worlds.course.bounds import best_known_mdp
from parqour.worlds.course.episodes import places_in
from parqour.worlds.course.layouts.factory import Factory
from parqour.worlds.course.pictures.motion import Follower, ghostly
from parqour.worlds.course.pictures.painter import Focus, aim, view_of
from parqour.worlds.course.pictures.pixels import batch_class
from parqour.worlds.course.pictures.scenery import Scenery
from parqour.worlds.course.pictures.video import Clip, Footage, short, standings
from parqour.worlds.course.schema import COMMANDS, DEFAULT_ACTIONS, Course

SIZE = (896, 504)
ARROWS = {"left": ("←", "a"), "right": ("→", "d"), "up": ("↑", "w"), "down": ("↓", "s")}
_NAMED_KEYS = {"jump": "space", "leap": "e", "dash": "f", "wait": "q"}
_JUMP_KEYS = {"up": "i", "left": "j", "down": "k", "right": "l"}
_SPARE_KEYS = "1234567890zxcvbmghtyuop"


def bindings(course: Course, axes: np.ndarray) -> dict[str, int]:
    """Map keys to actions. An arrow moves the way it points in a camera with these `axes`.

    I, J, K and L are arrows that jump. With Shift, an arrow dashes and a jump leaps.
    """
    directed: dict[str, str] = {}
    for way in COMPASS:
        right, down, _ = axes @ COMMANDS[way]
        across = abs(right) > abs(down)
        arrow = ("right" if right > 0 else "left") if across else "down" if down > 0 else "up"
        jump = _JUMP_KEYS[arrow]
        directed |= {way: arrow, f"jump-{way}": jump}
        directed |= {f"dash-{way}": SHIFT + arrow, f"leap-{way}": SHIFT + jump}
    keys, spare = {}, iter(_SPARE_KEYS)
    for index, name in enumerate(course.actions):
        built_in = course.commands_of(name) == DEFAULT_ACTIONS.get(name)
        key = (directed.get(name) if built_in else None) or _NAMED_KEYS.get(name)
        if key := key or next(spare, None):
            keys[key] = index
    return keys


def key_label(key: str) -> str:
    shift, plain = key[: len(SHIFT) * key.startswith(SHIFT)], key.removeprefix(SHIFT)
    return shift.title() + (ARROWS[plain][0] if plain in ARROWS else plain.title())


class Game:
    """One episode, in which the person has seat 0 and the clock waits for their key."""

    def __init__(
        self,
        course: Course,
        layout: int,
        rivals: Sequence[Entry],
        runners: int,
        camera: str,
        seed: int = 0,
    ) -> None:
        self.course, self.layout, self.camera = course, layout, camera
        self.batch = batch_class(course).of(Factory(course), [layout], runners, seed)
        self.rivals = [rivals[seat % len(rivals)] for seat in range(runners - 1)]
        self.take = Clip(course, Scenery(self.batch, 0), Footage.of(self.batch))
        # The camera keeps one heading, so that a key keeps its meaning.
        self.heading = self.take.heading(0, 0)
        self.keys = bindings(
            course, aim(camera, self.take.scenery, Focus(0, 0, 0, self.heading)).axes
        )
        self.best = Solution(best_known_mdp(self.batch, 0).mdp)
        self.score = 0.0
        self.ghosts: dict[str, Clip] = {}  # By colour: runners who are seen, and never met.
        self._renderer, self._follower = Renderer(*SIZE), Follower(camera == "first-person")

    @property
    def over(self) -> bool:
        return (
            self.batch.seats["termination"][0] != RUNNING
            or self.take.steps >= self.batch.factory.time_limit
        )

    def press(self, key: str) -> Video:
        """Take the key's action, if it has one, and yield the frames of that step."""
        for frame in range(1, FRAMES_PER_STEP) if self.act(key) else ():
            yield self.frame(self.take.steps - 1 + frame / FRAMES_PER_STEP)

    def act(self, key: str) -> bool:
        """Take the key's action. Return whether it has one."""
        plain = key.removeprefix(SHIFT)
        plain = next((arrow for arrow, (_, letter) in ARROWS.items() if letter == plain), plain)
        key = SHIFT + plain if key.startswith(SHIFT) and SHIFT + plain in self.keys else plain
        if self.over or key not in self.keys:
            return False
        batch, actions = self.batch, np.full(len(self.batch.seats), self.keys[key])
        for seat, rival in enumerate(self.rivals, start=1):
            if batch.seats["termination"][seat] == RUNNING:
                actions[seat] = np.ravel(rival.runner_policy(batch, np.array([seat])))[0]
        batch.step(actions)
        self.score += self.course.gamma**self.take.steps * batch.seats["reward"][0]
        self.take.recording.add(batch)
        return True

    def result(self) -> str:
        me = self.batch.seats[0]
        how = {GOAL: "Finished", FAIL: "Failed"}.get(
            me["termination"], "Out of time" if self.over else "Left"
        )
        places = places_in(self.batch.factory, self.batch.seats)
        place = f" in place {places[0]:g} of {len(places)}" if self.rivals else ""
        best = "the solo optimum" if self.rivals else "the optimum"
        optimum = "at least " * self.best.mdp.slack + number(float(self.best.start_values[0]))
        optimum += " on average" * self.batch.rules.has_chance
        return f"{how}{place}: you scored {number(self.score)}; {best} is {optimum}."

    @property
    def _colours(self) -> list[str]:
        return [COLOURS[0], *(COLOURS[1 + n % (len(COLOURS) - 1)] for n in range(len(self.rivals)))]

    def picture(self, time: float) -> np.ndarray:
        now, colours = self.take.runners(time), self._colours
        seats = [
            seat for seat in range(len(now)) if seat == 0 or now[seat]["termination"] == RUNNING
        ]
        poses = [self.take.pose(seat, time)._replace(colour=colours[seat]) for seat in seats]
        poses += [ghostly(clip.pose(0, time), poses[0], tint) for tint, clip in self.ghosts.items()]
        focus = self._follower.follow(poses[0], self.heading)
        view = view_of(self.take.scenery_at(time), time, poses, self.camera, focus)
        return self._renderer.draw(*view)

    def frame(self, time: float) -> np.ndarray:
        """Return the picture with the score, the places and the keys written on it."""
        limit = self.batch.factory.time_limit
        status: list[Line] = [f"Score {number(self.score)}", f"Step {self.take.steps} of {limit}"]
        names = ["You", *(short(rival.name) for rival in self.rivals)]
        table = standings(self.take, time, names, self._colours) if self.rivals else []
        return captioned(self.picture(time), status, table, self._foot(time))

    def _foot(self, time: float) -> list[Line]:
        more = "R again    N next layout    Esc leave"
        if self.over and time >= self.take.steps:
            return [self.result(), more]
        hints = [f"{key_label(key)} {self.course.actions[one]}" for key, one in self.keys.items()]
        return [*("    ".join(hints[first : first + 6]) for first in range(0, len(hints), 6)), more]


def play(
    screen: Window, course: Course, layout: int, rivals: Sequence[Entry], runners: int, camera: str
) -> list[str]:
    """Play until the window is closed. Return each game's result."""
    seeds = count(secrets.randbits(32))  # So that nobody can learn a course's secrets by heart.
    game, results = Game(course, layout, rivals, runners, camera, next(seeds)), []
    pending: list[str] = []
    while True:
        key = pending.pop(0) if pending else ""
        if key in ("r", "n"):
            results += [game.result()] * bool(game.take.steps)
            game = Game(course, game.layout + (key == "n"), rivals, runners, camera, next(seeds))
        for frame in chain(game.press(key), [None]):
            pressed = screen.show(game.frame(game.take.steps) if frame is None else frame)
            if pressed is None:
                return [*results, game.result()]
            pending = (pending + pressed)[:3]
