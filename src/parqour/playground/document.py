"""The text that is being edited, with its history and its file."""

from itertools import count

from parqour._util.files import write_text
from parqour.playground.loading import check_length
from parqour.playground.workspace import Opened, Workspace
from parqour.runs.folder import default_folder, digest

MOST_UNDONE = 500


class ConflictError(Exception):
    """Saving would replace contents that the user has not seen. They have this `digest`."""

    def __init__(self, message: str, digest: str) -> None:
        super().__init__(message)
        self.digest = digest


class Document:
    def __init__(self, workspace: Workspace, opened: Opened) -> None:
        self.workspace, self.name, self.file = workspace, opened.name, opened.file
        self._clean, self._on_disk = opened.text, opened.digest
        self._versions, self._at = [opened.text], 0
        self._gesture: object = None

    @property
    def text(self) -> str:
        return self._versions[self._at]

    @property
    def file_name(self) -> str:
        """Its file's name, or else one to offer."""
        return self.workspace.name_of(self.file) if self.file else f"{self.name}.toml"

    @property
    def is_unsaved(self) -> bool:
        return self.text != self._clean

    @property
    def can_undo(self) -> bool:
        return self._at > 0

    @property
    def can_redo(self) -> bool:
        return self._at < len(self._versions) - 1

    def change(self, text: str, gesture: object = None) -> None:
        """Changes in one `gesture`, such as a stroke of the brush, are undone together."""
        check_length(text)
        if text != self.text:
            kept = self._at + (gesture is None or gesture != self._gesture)
            self._versions = [*self._versions[:kept], text][-MOST_UNDONE:]
            self._at, self._gesture = len(self._versions) - 1, gesture

    def travel(self, by: int) -> None:
        self._at, self._gesture = min(max(self._at + by, 0), len(self._versions) - 1), None

    def save(self, name: str, replace: str | None = None) -> None:
        """Replace only what was read or written here, or what the user has agreed to `replace`."""
        file = self.workspace.file_to_write(name)
        if file.is_file() and (found := digest(file.read_bytes())) != replace:
            if file != self.file:
                raise ConflictError(f"{name} already exists, and is another file.", found)
            if found != self._on_disk:
                raise ConflictError(f"{name} has changed on disk since it was opened here.", found)
        write_text(file, self.text)
        self.name, self.file, self._clean = file.stem, file, self.text
        self._on_disk, self._gesture = digest(file.read_bytes()), None

    def rescue(self) -> str:
        """Save it under a new name beside the runs, and return that."""
        names = (f"{default_folder(f'unsaved-{self.name}-{n}')}.toml" for n in count(1))
        self.save(next(name for name in names if not self.workspace.file_to_write(name).exists()))
        return self.file_name
