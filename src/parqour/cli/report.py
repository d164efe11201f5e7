from pathlib import Path
from typing import Annotated

import typer

import parqour
from parqour.cli.options import Imports, RunFolder
from parqour.cli.printing import say


def command(
    run: RunFolder,
    out: Annotated[
        Path | None, typer.Option(help="Write the page here, not in the run folder.")
    ] = None,
    _modules: Imports = None,
) -> None:
    """Write a run's pictures and its self-contained report.html."""
    say(f"Wrote {parqour.report(run, out)}.")
