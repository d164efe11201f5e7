"""Marking a class's submissions. One bad file loses no other."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count
from os import PathLike
from pathlib import Path
from typing import Any

from parqour._util.displayed import Displayed
from parqour._util.files import as_csv, check_output, write_output
from parqour.errors import InputError, describe
from parqour.grading.adapters.options import Agent
from parqour.grading.adapters.tables import TransposedError
from parqour.grading.grade import grade_agent
from parqour.grading.submissions import Submission, is_class_folder, name_of_place, submissions
from parqour.solver.metrics import Grade, Symptom
from parqour.worlds.schema import World, printable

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
                one.read_as,
            ]
            for name, one in self.grades.items()
        )
        write_output(path, as_csv(["file", *FIGURES, "diagnosis", "comment", "read_as"], rows))


def check_marks_file(path: Path) -> None:
    check_output(path, "a file of marks", (".csv",))


def _are_marks(path: Path) -> bool:
    """Earlier marks are no submission, even once a spreadsheet has saved them again."""
    if path.suffix.lower() != ".csv" or not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        return set(re.split(r"\W+", stream.readline(1000))) >= {"file", *FIGURES}


def _said(grade: Grade, part: str) -> str:
    return " ".join(getattr(symptom, part) for symptom in grade.diagnosis or ())


def mark(
    world: World,
    places: Iterable[str | PathLike[str]],
    layouts: Sequence[int] | None = None,
    episodes: int | None = None,
    **options: Any,
) -> Marks:
    Agent(None, **options)  # A wrong option is the teacher's error, and no submission's.
    places, grades = list(places), dict[str, Grade]()
    for place in dict.fromkeys(places):
        for submission in submissions(place):
            try:
                grade = _grade(world, submission, layouts, episodes, options)
            except Exception as error:  # Whatever is wrong with it is this submission's alone.
                grade = _failure(submission, error)
                # With nothing else to mark, it is the teacher's error, such as a mistyped name.
                is_all = len(places) == 1 and submission.name == name_of_place(place)
                if is_all and (is_class_folder(place) or not Path(place).expanduser().exists()):
                    raise InputError(f"{submission.name}: {describe(error)}") from error
            if grade is not None:
                # An archive can hold two files of one name.
                names = chain([submission.name], (f"{submission.name} ({n})" for n in count(2)))
                grades[next(name for name in names if name not in grades)] = grade
    if not grades:
        raise InputError("there are no files to mark.")
    return Marks(world, grades)


def _grade(
    world: World,
    submission: Submission,
    layouts: Sequence[int] | None,
    episodes: int | None,
    options: dict[str, Any],
) -> Grade | None:
    if isinstance(found := submission.found, Exception):
        raise found
    if isinstance(found, Path) and _are_marks(found):
        return None
    return grade_agent(world, Agent(found, **options), layouts, strict=False, episodes=episodes)


def _failure(submission: Submission, error: Exception) -> Grade:
    kind = "transposed" if isinstance(error, TransposedError) else UNREADABLE
    known = isinstance(error, InputError | OSError)
    message = describe(error) if known else f"{type(error).__name__}: {error}"
    if isinstance(submission.found, Path):  # It may have been unpacked somewhere else.
        message = message.replace(str(submission.found), submission.name)
    message = printable(message[:1].upper() + message[1:])
    return Grade(diagnosis=(Symptom(kind=kind, message=message),))
