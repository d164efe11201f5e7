"""What `train`, `resume` and `grade` print."""

import shlex
from collections.abc import Callable
from typing import TYPE_CHECKING

import typer

from parqour.cli.printing import emit, err, print_sheet, say, table
from parqour.cli.progress import bar
from parqour.reporting.progress import GETTING_READY, training_monitor

if TYPE_CHECKING:
    from parqour.runs.run import Run
    from parqour.solver.check import Checked
    from parqour.solver.metrics import Grade
    from parqour.training.monitors import Monitor
    from parqour.worlds.schema import World


def print_grade(grade: "Grade", world: "World") -> None:
    from parqour.reporting import tables, words

    if grade.courses:
        say(f"One network on {len(grade.courses)} courses", "bold")
        say()
        print_sheet(tables.courses_sheet(grade.courses))
        return
    say(f"{world.heading}. {words.verdict(grade, world)}", "bold")
    say()
    header = ("", "unseen", "seen", "") if grade.seen else ()
    table(words.grade_rows(grade, world), header, figures=(1, 2) if grade.seen else (1,))
    say()


def train_and_tell(
    train: Callable[["Monitor"], "Run"],
    as_json: bool,
    world_name: str | None = None,
    checked: "Checked | None" = None,
) -> None:
    from parqour.agents.registry import what_it_sees
    from parqour.reporting import words
    from parqour.reporting.advice import advice
    from parqour.runs.folder import REPORT
    from parqour.training.signals import Interrupted

    try:
        with bar(GETTING_READY) as show:
            run = train(training_monitor(show))
    except Interrupted as stop:
        say(
            f"Stopped and saved. Carry on with: parqour resume {shlex.quote(str(stop.path))}",
            console=err,
        )
        raise typer.Exit(128 + stop.number) from None
    notes = words.run_notes(run) + advice(run, world_name)
    if as_json:
        found = [*(one.message for one in checked.findings), *checked.notes] if checked else []
        notes, unsaid = (
            list(dict.fromkeys(found + notes)),
            [note for note in notes if note not in found],
        )
        figures = {"run": str(run.path), "steps": run.steps, "episodes": run.episodes}
        figures |= {"agent": run.settings.agent, "sees": what_it_sees(run.kind, run.settings)}
        emit(figures | {"seconds": run.seconds, "grade": run.grade.model_dump(), "notes": notes})
        for note in unsaid:
            say(note, console=err)
        return
    print_grade(run.grade, run.world)
    for note in notes:
        if not (checked and note in checked.notes):  # Those were printed before training.
            say(note, "yellow")
    say(words.effort(run))
    report = run.path / REPORT
    say(f"Open {report} for the pictures." if report.is_file() else f"Saved in {run.path}.")
