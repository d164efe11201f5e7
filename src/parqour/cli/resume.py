from typing import Annotated

import typer

import parqour
from parqour.cli.options import Json, RunFolder
from parqour.cli.summary import train_and_tell
from parqour.cli.train import Pictures


def command(
    run: RunFolder,
    steps: Annotated[int | None, typer.Option(help="Train for this many more steps.")] = None,
    pictures: Pictures = True,
    as_json: Json = False,
) -> None:
    """Carry on an interrupted run, or extend a finished one."""
    train_and_tell(
        lambda monitor: parqour.resume(run, steps=steps, pictures=pictures, monitors=[monitor]),
        as_json,
    )
