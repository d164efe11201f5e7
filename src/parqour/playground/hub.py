"""What the server holds, and the commands that change it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from parqour.errors import InputError, describe
from parqour.playground import editing
from parqour.playground.document import ConflictError, Document
from parqour.playground.forms import outline_of
from parqour.playground.messages import NOTICE, Message, command, news, obey
from parqour.playground.pages import Page, Pages
from parqour.playground.stage_keeper import StageKeeper
from parqour.playground.workers import Worker
from parqour.playground.workspace import Opened, Source, Workspace
from parqour.runs.folder import REPORT
from parqour.worlds.schema import Character

View = Literal["home", "build", "sweep", "drive", "learn", "train", "play", "review"]
Index = Annotated[int, Field(ge=0)]
Side = Annotated[int, Field(ge=1, le=editing.MAX_SIDE)]


class Hub:
    def __init__(self, workspace: Workspace, opened: Opened | None) -> None:
        self.workspace, self.pages = workspace, Pages()
        self.stage, self.document = StageKeeper(self.pages), Document(workspace, Opened("", ""))
        self.trainer: Worker | None = None
        self.run: Path | None = None
        self._author = ""  # The page whose command is being carried out.
        self._openings = 0
        self._saved_run: Path | None = None
        if opened is None:
            self.view("home")
        else:
            self._begin(opened)

    @contextmanager
    def visit(self) -> Iterator[Page]:
        self._list_files()
        self.pages.add(page := Page(self.pages.latest))
        if len(self.pages) > 1:
            page.tell(
                NOTICE, news(NOTICE, text="This tab shows the same playground as your other.")
            )
        self.stage.state(watched=True)
        try:
            yield page
        finally:
            self.pages.discard(page)
            self.stage.state(watched=bool(self.pages))

    def _list_files(self) -> None:
        has_dqn = find_spec("torch") is not None
        self.pages.publish("files", **self.workspace.listing(), has_dqn=has_dqn)

    def hear(self, page: Page, message: Message) -> None:
        self._author = str(message.pop("page", ""))
        try:
            if not obey(self, message):
                self.stage.pass_on(message)
        except ConflictError as conflict:
            page.tell("conflict", news("conflict", message=str(conflict), digest=conflict.digest))
        except (InputError, OSError) as error:
            page.tell(NOTICE, news(NOTICE, text=describe(error), bad=True))

    @command
    def view(self, name: View) -> None:
        if name == "home":
            self._list_files()
        self.pages.latest.pop("frame", None)
        self.pages.publish("view", name=name)
        self.stage.state(view=name)

    @command
    def open(self, source: Source, name: str) -> None:
        self._begin(self.workspace.open(source, name))

    def _begin(self, opened: Opened) -> None:
        self.document, self._openings = Document(self.workspace, opened), self._openings + 1
        for topic in ("scene", "verdict", "problem", "review"):
            self.pages.publish(topic, empty=True)
        self.stage.state(layout=0, opening=self._openings)
        self._show_text()
        self._choose_run(opened.run)
        if not self._is_training:
            self.pages.publish("training", empty=True)
            self.stage.state(newest=None)
        self.view("review" if opened.run else "build")

    def _choose_run(self, run: Path | None) -> None:
        self.run = run
        self.stage.state(run=run)
        name = run and self.workspace.name_of(run)
        self.pages.publish("run", name=name, has_report=self.report is not None)

    @property
    def report(self) -> Path | None:
        file = self.run and self.run / REPORT
        return file if file and file.is_file() and not file.is_symlink() else None

    def _show_text(self, typed: bool = False) -> None:
        document = self.document
        self.stage.state(text=document.text, name=document.name)
        self.pages.publish(
            "document",
            text=document.text,
            typist=self._author * typed,
            file=document.file_name,
            unsaved=document.is_unsaved,
            on_disk=document.file is not None,
            can_undo=document.can_undo,
            can_redo=document.can_redo,
            outline=outline_of(document.text),
        )

    def _edit(self, change: Callable[..., None], *details: Any, gesture: object = None) -> None:
        self.document.change(editing.edited(self.document.text, change, *details), gesture)
        self._show_text()

    @command
    def type(self, text: str, burst: int = 0) -> None:
        self.document.change(text, (self._author, "typing", burst))
        self._show_text(typed=True)

    @command
    def paint(
        self, section: Index | None, cells: list[tuple[Index, Index]], mark: Character, stroke: int
    ) -> None:
        self._edit(editing.paint, section, cells, mark, gesture=(self._author, "stroke", stroke))

    @command
    def resize(self, section: Index | None, rows: Side, columns: Side) -> None:
        self._edit(editing.resize, section, rows, columns)

    @command
    def set(
        self, path: Annotated[list[int | str], Field(min_length=1)], value: str | list[str]
    ) -> None:
        self._edit(editing.set_key, path, value)

    @command
    def add_section(self, type: str) -> None:
        self._edit(editing.add_section, type)

    @command
    def move_section(self, section: Index, to: Index | None) -> None:
        self._edit(editing.move_section, section, to)

    @command
    def undo(self) -> None:
        self.document.travel(-1)
        self._show_text()

    @command
    def redo(self) -> None:
        self.document.travel(1)
        self._show_text()

    @command
    def layout(self, number: Annotated[int, Field(ge=0, lt=2**53)]) -> None:
        self.stage.state(layout=number)

    @command
    def save(self, name: str, replace: str | None = None) -> None:
        self.document.save(name, replace)
        self._show_text()
        self.pages.publish(NOTICE, text=f"Saved {self.document.file_name}.")

    @property
    def _is_training(self) -> bool:
        return self.trainer is not None and not self.trainer.ended.done()

    @command
    def train(self, agent: Literal["planner", "dqn"], seed: Index = 0) -> None:
        if self._is_training:
            raise InputError("A run is in progress. Stop it first.")
        self.workspace.check_runs_folder()
        self.trainer = Worker("parqour.playground.trainer", self._trainer_said, self._trainer_died)
        text, name = self.document.text, self.document.name
        self.trainer.send({"text": text, "name": name, "agent": agent, "seed": seed})
        self.pages.publish("training", status="starting", text="Getting ready…")

    @command
    def steer_training(self, to: Literal["pause", "carry on", "stop"]) -> None:
        if self.trainer is not None:
            self.trainer.send({"to": to})

    def _trainer_said(self, topic: str, payload: Any) -> None:
        if topic == "newest":
            self.stage.state(newest=payload)
        elif topic == "finished":
            self.stage.state(newest=None)  # The run may have kept an earlier, better policy.
            self._choose_run(payload)
        elif topic == "interrupted":
            self._saved_run = payload
        elif topic == "compiling":
            self.pages.publish(NOTICE, text=payload)
        else:
            self.pages.tell(topic, payload)

    def _trainer_died(self) -> None:
        text = "Training ended unexpectedly. The terminal may say why."
        self.pages.publish("training", status="failed", text=text)

    async def close(self, say: Callable[[str], None]) -> None:
        """Save what would be lost, and wait until no worker is left."""
        if self.trainer is not None:
            self.trainer.hang_up()
        await self.stage.close()
        if self.document.is_unsaved:
            with suppress(InputError, OSError):
                say(f"Your unsaved edits are in {self.document.rescue()}.")
        if self.trainer is not None:
            if self._is_training:
                say("Saving the run.")
            await self.trainer.ended
        if self._saved_run is not None:
            say(f"Stopped and saved. Carry on with: parqour resume {self._saved_run}")
