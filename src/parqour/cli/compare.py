from typing import Annotated, Any

import typer

import parqour
from parqour.cli.options import (
    AGENTS,
    Changes,
    Episodes,
    Imports,
    Json,
    Layouts,
    WorldName,
    layout_range,
    open_world,
    with_reading_flags,
)
from parqour.cli.printing import emit, print_sheet, say
from parqour.cli.progress import bar


@with_reading_flags
def command(
    name: WorldName,
    agents: Annotated[
        list[str], typer.Argument(metavar="AGENT...", help=f"{AGENTS} Q-tables too.")
    ],
    layouts: Layouts = None,
    episodes: Episodes = None,
    changes: Changes = None,
    _modules: Imports = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Rank agents on the same layouts, with paired intervals."""
    from parqour.reporting.tables import ranking_sheet

    world = open_world(name, changes)
    with bar("Grading"):
        ranking = parqour.compare(
            world, agents, layouts=layout_range(layouts), episodes=episodes, **options
        )
    if as_json:
        emit({"rows": ranking.rows, "pairs": ranking.pairs})
        return
    say(world.heading, "bold")
    say()
    print_sheet(ranking_sheet(ranking))
    for agent, grade in ranking.grades.items():
        say(f"{agent} was read as: {grade.read_as}")
