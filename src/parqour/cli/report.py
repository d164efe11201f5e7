from pathlib import Path
from typing import Annotated

import typer

import parqour
from parqour.cli.options import Changes, Imports, Layouts, OtherWorld, layout_range, world_for
from parqour.cli.printing import say


def command(
    agent: Annotated[
        str, typer.Argument(metavar="RUN|AGENT", help="A run folder, or any agent with --world.")
    ],
    out: Annotated[
        Path | None, typer.Option(help="Write the page here, not in the run folder.")
    ] = None,
    name: OtherWorld = None,
    layouts: Layouts = None,
    changes: Changes = None,
    _modules: Imports = None,
) -> None:
    """Write an agent's pictures and its self-contained report.html."""
    world = world_for(agent, name, changes)
    elsewhere = world if name or changes or layouts else None
    say(f"Wrote {parqour.report(agent, out, world=elsewhere, layouts=layout_range(layouts))}.")
