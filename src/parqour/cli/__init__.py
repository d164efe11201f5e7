"""The `parqour` command. Each subcommand imports the library only once it runs."""

import atexit
import gc
import sys
import warnings
from typing import Annotated

import typer

import parqour
from parqour.cli import (
    bench,
    check,
    compare,
    export,
    grade,
    malmo,
    new,
    play,
    playground,
    race,
    report,
    resume,
    show,
    solve,
    sweep,
    train,
    watch,
    worlds,
)
from parqour.cli.printing import complain, err, say
from parqour.errors import DivergedError, IncompleteWarning, InputError, describe

app = typer.Typer(
    help=parqour.__doc__,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _module in (
    playground,
    worlds,
    new,
    show,
    solve,
    check,
    train,
    resume,
    grade,
    compare,
    bench,
    sweep,
    report,
    export,
    watch,
    play,
    race,
):
    app.command(_module.__name__.rpartition(".")[2])(_module.command)
app.add_typer(malmo.app, name="malmo")


def _version(asked: bool) -> None:
    if asked:
        print(parqour.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Imports make a million objects that live to the end, and searching them again is slow.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", IncompleteWarning)
            warnings.showwarning = lambda message, *_: say(f"Warning: {message}", "yellow", err)
            app(prog_name="parqour")
    except (InputError, OSError) as error:
        complain(describe(error), 2)
    except DivergedError as error:
        complain(str(error), 1)
    except MemoryError:
        complain("there is not enough memory. Try a smaller world, replay or batch.", 2)
