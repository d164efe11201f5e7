"""What the stage's activities share: the world, the agent, and the way to the pages."""

import base64
import io
import pickle
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from parqour._util import arrays
from parqour.agents.policy import TrainedPolicy
from parqour.agents.registry import family_of
from parqour.errors import InputError
from parqour.playground.line import Line
from parqour.playground.loading import check_runs_no_code
from parqour.playground.messages import FRAME
from parqour.runs.run import Run, load_run
from parqour.worlds.kind import WorldKind
from parqour.worlds.registry import build_world, kind_of


@dataclass
class Studio:
    line: Line
    # The server sets these.
    text: str | None = None
    name: str = ""
    opening: int = 0  # It counts the worlds that have been opened.
    layout: int = 0
    view: str = "home"
    watched: bool = False
    run: Path | None = None
    newest: bytes | None = None  # The trainer's latest world, settings and weights, pickled.
    # The stage sets these.
    last_good: WorldKind | None = None
    is_faulty: bool = False  # Whether the text is now no playable world.
    _agent: tuple[object, TrainedPolicy | None] = field(default=(None, None))

    @property
    def kind(self) -> WorldKind:
        if self.last_good is None:
            raise InputError("There is no world yet. Choose one, or mend its text under Build.")
        return self.last_good

    @property
    def numbered_layout(self) -> int | None:
        return self.layout if self.kind.layouts.differ else None

    def opened_run(self) -> Run:
        if self.run is None:
            raise InputError("There is no run yet. Train one first.")
        check_runs_no_code((run := load_run(self.run)).record.world)
        return run

    @property
    def agent(self) -> TrainedPolicy | None:
        """The newest policy in training, or else that of the open run."""
        if (source := self.newest or self.run) is not self._agent[0]:
            self._agent = source, self._load_agent()
        return self._agent[1]

    def _load_agent(self) -> TrainedPolicy | None:
        if self.newest is None:
            return self.opened_run().agent() if self.run else None
        keys, settings, weights = pickle.loads(self.newest)
        return family_of(settings.agent).policy(kind_of(build_world(keys)), settings, weights)

    def show(self, frame: arrays.Image) -> None:
        self.line.send(FRAME, encoded(frame, "jpeg"))


def encoded(image: arrays.Image, form: str) -> bytes:
    Image.fromarray(image).save(data := io.BytesIO(), form, quality=88)
    return data.getvalue()


def data_url(image: arrays.Image, form: str) -> str:
    return f"data:image/{form};base64,{base64.b64encode(encoded(image, form)).decode()}"
