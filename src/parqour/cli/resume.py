from typing import Annotated

import typer

import parqour
from parqour.cli.options import Imports, Json, RunFolder
from parqour.cli.summary import train_and_tell
from parqour.cli.train import Pictures


def command(
    run: RunFolder,
    steps: Annotated[int | None, typer.Option(help="Train for this many more steps.")] = None,
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="Move a network to auto, cpu, cuda or mps.")
    ] = None,
    update: Annotated[
        str | None, typer.Option(metavar="FILE.py:NAME", help="The run's own update rule, again.")
    ] = None,
    pictures: Pictures = True,
    _modules: Imports = None,
    as_json: Json = False,
) -> None:
    """Carry on an interrupted run, or extend a finished one."""
    train_and_tell(
        lambda monitor: parqour.resume(
            run, steps=steps, device=device, update=update, pictures=pictures, monitors=[monitor]
        ),
        as_json,
    )
