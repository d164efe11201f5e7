from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from parqour.cli.options import Actions, Changes, Json, Layout, WorldName, open_world
from parqour.cli.printing import emit, say
from parqour.cli.printing import out as stdout

if TYPE_CHECKING:
    from parqour.solver.check import Checked


def command(
    name: WorldName,
    layout: Layout = None,
    out: Annotated[
        Path | None, typer.Option(help="Draw the map here, with the cells concerned marked.")
    ] = None,
    changes: Changes = None,
    actions: Actions = None,
    as_json: Json = False,
) -> None:
    """Find faults in a world's rewards and map. Exits with 1 if there are any."""
    from parqour.solver.check import Checked, Finding, check
    from parqour.worlds.course.layouts.factory import NoWayError

    try:
        world = open_world(name, changes, actions)
        checked = check(world, layout)
    except NoWayError as error:
        finding = Finding(kind="unreachable-goal", message=str(error), layout=error.layout)
        world, checked = error.draft, Checked(findings=(finding,))
    if out is not None:
        from parqour.reporting.top_down import write_findings

        write_findings(world, checked, out, layout)
    if as_json:
        emit(checked.model_dump())
    else:
        print_checked(checked, stdout)
        if checked.is_clean:
            say("No findings.", "green")
    raise typer.Exit(1 if checked.findings else 0)


def print_checked(checked: "Checked", console: Console) -> None:
    for finding in checked.findings:
        say(f"{finding.kind}: {finding.message}", "red", console)
    for note in checked.notes:
        say(f"Note: {note}", "yellow", console)
