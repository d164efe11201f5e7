"""Marking a class's submissions. One bad file loses no other."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from parqour.displayed import Displayed
from parqour.entrants.tables import TransposedError
from parqour.errors import InputError, describe
from parqour.evaluation.grading import grade_agent
from parqour.exact.metrics import Grade, Symptom
from parqour.files import as_csv
from parqour.outputs import check_output, write_output
from parqour.runs.folder import MANIFEST
from parqour.user_code import names_code
from parqour.worlds.reading import World

FIGURES = ("optimum", "value", "regret", "optimal_rate", "finish_rate", "score", "q_error")
UNREADABLE = "unreadable"


@dataclass(frozen=True)
class Marks(Displayed):
    world: World
    grades: dict[str, Grade]  # By file. One that could not be graded has only a diagnosis.

    @property
    def rows(self) -> list[dict[str, Any]]:
        return [
            {"file": file, "q_error": None, "diagnosis": []}
            | grade.model_dump(mode="json")
            | {"error": None if grade.starts else _said(grade, "message") or " ".join(grade.notes)}
            for file, grade in self.grades.items()
        ]

    def export(self, file: str | PathLike[str]) -> None:
        check_marks_file(path := Path(file))
        rows = (
            [
                name,
                *(getattr(one, key) for key in FIGURES),
                _said(one, "kind"),
                _said(one, "message"),
            ]
            for name, one in self.grades.items()
        )
        write_output(path, as_csv(["file", *FIGURES, "diagnosis", "comment"], rows))


def check_marks_file(path: Path) -> None:
    check_output(path, "a file of marks", (".csv",))


def _are_marks(path: Path) -> bool:
    """A teacher who has added a column has made the file their own."""
    header = as_csv(["file", *FIGURES, "diagnosis", "comment"], []).encode()
    with path.open("rb") as stream:
        return stream.read(len(header)) == header


def _said(grade: Grade, part: str) -> str:
    return " ".join(getattr(symptom, part) for symptom in grade.diagnosis or ())


def mark(
    world: World, places: Iterable[str | PathLike[str]], layouts: Sequence[int] | None = None
) -> Marks:
    grades, files = {}, [file for place in places for file in _submissions(place)]
    for file in files:
        try:
            grades[str(file)] = grade_agent(world, file, layouts, strict=False)
        except Exception as error:  # Whatever is wrong with it is this submission's alone.
            if len(files) == 1 and not Path(file).exists():  # Such as a folder's name, mistyped.
                raise InputError(f"{file}: {error}") from error
            kind = "transposed" if isinstance(error, TransposedError) else UNREADABLE
            known = isinstance(error, InputError | OSError)
            message = describe(error) if known else f"{type(error).__name__}: {error}"
            symptom = Symptom(kind=kind, message=message[:1].upper() + message[1:])
            grades[str(file)] = Grade(diagnosis=(symptom,))
    if not grades:
        raise InputError("there are no files to mark.")
    return Marks(world, grades)


def is_class_folder(place: str | PathLike[str]) -> bool:
    return Path(place).is_dir() and not Path(place, MANIFEST).is_file()


def _submissions(place: str | PathLike[str]) -> list[str | Path]:
    """A folder stands for all that is in it, but for hidden files and earlier marks."""
    if names_code(place):
        return [str(place)]
    path = Path(place).expanduser()
    if not is_class_folder(path):
        return [] if path.is_file() and _are_marks(path) else [path]
    return [
        file
        for child in sorted(path.iterdir())
        if not child.name.startswith((".", "__", "~$"))
        and not (child.is_symlink() and child.is_dir())
        for file in _submissions(child)
    ]
