"""Running a course by keyboard, beside the ghosts of the agent and of the optimal runner."""

import secrets

from parqour._util.formatting import number
from parqour.errors import InputError
from parqour.grading.races import OptimalPolicy
from parqour.playground.activities.activity import Activity
from parqour.playground.messages import NOTICE, command
from parqour.render.runner import COLOURS, GHOST
from parqour.render.video import FRAMES_PER_STEP, HOLD
from parqour.reporting.play import Game, key_label
from parqour.worlds.course.kind import CourseKind
from parqour.worlds.course.pictures.video import Clip, record
from parqour.worlds.course.schema import as_course

GHOSTS = {"Agent": COLOURS[1], "Optimal": GHOST}


class Playing(Activity):
    rivals = frozenset(GHOSTS)
    _shown: object = None
    _frame = _last_frame = 0

    def enter(self) -> None:
        studio = self.studio
        if (wanted := (studio.kind.world, studio.layout, studio.agent)) != self._shown:
            self._shown = wanted
            self.again()
        self._tell()

    @command
    def against(self, rivals: list[str]) -> None:
        self.rivals = frozenset(rivals)
        self.again()

    @command
    def again(self) -> None:
        """Each game has new secrets, which the ghosts share."""
        course, layout = as_course(self.studio.kind.world, "play"), self.studio.layout
        self.game = Game(course, layout, [], 1, "chase", seed := secrets.randbits(32))
        self.clips: dict[str, Clip] = {}
        if "Agent" in self.rivals and (agent := self.studio.agent) is not None:
            try:
                kind, policy = agent.moved_to(course, layout if course.generated else None)
                assert isinstance(kind, CourseKind)
                runner = kind.play.runner_policy(policy, layout)
                self.clips["Agent"] = record(kind.world, layout, [runner], 1, seed)
            except InputError as error:
                self.publish(NOTICE, text=f"The agent sits this one out: {error}")
        if "Optimal" in self.rivals:
            self.clips["Optimal"] = record(course, layout, [OptimalPolicy()], 1, seed)
        self.game.ghosts = {GHOSTS[name]: clip for name, clip in self.clips.items()}
        self._frame = self._last_frame = 0
        self._tell()

    @command
    def press(self, key: str) -> None:
        """A key is obeyed at once, even if the last step is still being shown."""
        if self.game.act(key):
            steps = self.game.take.steps
            self._frame, self._last_frame = (
                (steps - 1) * FRAMES_PER_STEP + 1,
                steps * FRAMES_PER_STEP,
            )
            self._tell()

    @property
    def is_moving(self) -> bool:
        """The camera glides on for a while after a step."""
        return self._frame < self._last_frame + HOLD * FRAMES_PER_STEP

    def tick(self) -> None:
        self._frame += 1
        self._draw()

    def _draw(self) -> None:
        frame = self._frame if self.game.over else min(self._frame, self._last_frame)
        self.studio.show(self.game.picture(frame / FRAMES_PER_STEP))

    def _tell(self) -> None:
        self._draw()
        game, steps = self.game, self.game.take.steps
        scores = [{"name": "You", "colour": COLOURS[0], "score": f"total {number(game.score)}"}]
        for name, clip in self.clips.items():
            time = clip.steps if game.over else steps
            scores.append({"name": name, "colour": GHOSTS[name], "score": clip.score(0, time)})
        self.publish(
            "game",
            step=steps,
            limit=game.batch.factory.time_limit,
            scores=scores,
            result=game.result() if game.over else None,
            rivals=sorted(self.rivals),
            has_agent=self.studio.agent is not None,
            keys=[
                (key, key_label(key), game.course.actions[one]) for key, one in game.keys.items()
            ],
        )
