from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from parqour.cli.options import (
    Changes,
    Episodes,
    Imports,
    Json,
    Layouts,
    OtherWorld,
    layout_range,
    open_world,
    with_reading_flags,
    world_for,
)
from parqour.cli.printing import emit, print_sheet, say
from parqour.cli.summary import print_grade
from parqour.errors import InputError, blame

if TYPE_CHECKING:
    from parqour.worlds.schema import World


@with_reading_flags
def command(
    agents: Annotated[
        list[str],
        typer.Argument(
            metavar="RUN|FILE...",
            help="A run folder; a Q-table or policy as .npy, .npz, .csv or .json; an .onnx file; "
            "or FILE.py:NAME. Several of them, or a folder of them, are marked in one table.",
        ),
    ],
    name: OtherWorld = None,
    layouts: Layouts = None,
    episodes: Episodes = None,
    out: Annotated[
        Path | None,
        typer.Option(help="Write the marks as .csv, or draw one agent's Q-values on a grid."),
    ] = None,
    changes: Changes = None,
    _modules: Imports = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Grade an agent against the exact optimum, or mark a class's submissions."""
    from parqour.grading.marking import is_class_folder

    numbers, as_csv = layout_range(layouts), out is not None and out.suffix.lower() == ".csv"
    if len(agents) == 1 and not as_csv and not (name and is_class_folder(agents[0])):
        _grade_one(agents[0], name, changes, numbers, episodes, options, out, as_json)
    elif name is None:
        raise InputError("say which world the submissions are for, with --world.")
    else:
        _mark(agents, open_world(name, changes), numbers, episodes, options, out, as_json)


def _mark(
    files: list[str],
    world: "World",
    layouts: range | None,
    episodes: int | None,
    options: dict[str, Any],
    out: Path | None,
    as_json: bool,
) -> None:
    from parqour.grading.marking import check_marks_file, mark
    from parqour.reporting.tables import marks_sheet

    if out is not None:
        check_marks_file(out)
    marks = mark(world, files, layouts, episodes, **options)
    if out is not None:
        marks.export(out)
    if as_json:
        emit({"rows": marks.rows})
        return
    say(world.heading, "bold")
    say()
    print_sheet(marks_sheet(marks))
    if out is not None:
        say(f"Wrote {out}.")


def _grade_one(
    agent: str,
    name: str | None,
    changes: list[str] | None,
    layouts: range | None,
    episodes: int | None,
    options: dict[str, Any],
    out: Path | None,
    as_json: bool,
) -> None:
    from parqour.grading.adapters.agents import loaded
    from parqour.grading.adapters.options import Agent
    from parqour.grading.grade import grade_agent, grade_trained
    from parqour.reporting.words import symptoms
    from parqour.runs.run import Run
    from parqour.worlds.registry import kind_of

    world, given = world_for(agent, name, changes), loaded(agent)
    with blame(agent):
        told = Agent(given, **options)
        if isinstance(given, Run) and not (name or changes or told.options):
            grade = grade_trained(given.agent(), given.settings, None, layouts, episodes)
        else:
            grade = grade_agent(world, told, layouts, episodes=episodes)
        if out is not None:
            from parqour.reporting.world_pictures import write_agent_picture

            write_agent_picture(world, told, out)
    if as_json:
        emit(grade.model_dump())
        return
    print_grade(grade, world)
    say(f"Read as: {grade.read_as}")
    kind = kind_of(world)
    if grade.wrong and grade.starts > 1:
        say(
            f"The worst layouts: {', '.join(map(str, grade.wrong[:10]))}."
            if kind.layouts.numbered
            else f"Not optimal from, worst first: {kind.labels().list(grade.wrong, 40)}."
        )
    for note in (*grade.notes, *symptoms(grade)):
        say(note, "yellow")
