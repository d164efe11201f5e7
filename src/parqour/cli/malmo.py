import sys
import traceback
from pathlib import Path
from time import perf_counter
from typing import Annotated

import typer

import parqour
from parqour._util.files import check_output, write_output
from parqour.cli.options import Changes, Json, Layout, RunFolder, WorldName, open_world
from parqour.cli.printing import emit, err, say
from parqour.errors import blame

app = typer.Typer(
    help="Run Malmo scripts, export a course as a mission, or drive one.", no_args_is_help=True
)


@app.command(context_settings={"allow_interspersed_args": False})
def run(
    script: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A Malmo script.")],
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="ARGS...", help="The script's own.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Repeat the mazes whose seed is random.")] = None,
) -> None:
    """Run a script unchanged, against a stand-in for MalmoPython."""
    from parqour.malmo.scripts import run_script, standing_in
    from parqour.worlds.mission.reading.handlers import TICK_MS

    began = perf_counter()
    with blame(script), standing_in(seed) as clock:
        try:
            run_script(script, arguments or ())
        except Exception as error:  # The script's own: show it as Python would.
            frames = error.__traceback__
            while frames and frames.tb_frame.f_code.co_filename != str(script):
                frames = frames.tb_next
            traceback.print_exception(type(error), error, frames)
            raise typer.Exit(1) from None
        finally:
            sys.stdout.flush()
            summary = (
                f"{clock.commands:,} steps in {clock.missions:,} mission(s): "
                f"{perf_counter() - began:,.2f} s of real time"
            )
            say(
                f"{summary}, {clock.ticks * TICK_MS / 1000:,.1f} s of mission "
                f"time, {clock.slept:,.1f} s of sleeps.",
                console=err,
            )


@app.command()
def export(
    name: WorldName,
    out: Annotated[Path, typer.Option(help="The mission's .xml file.")],
    layout: Layout = None,
    changes: Changes = None,
    as_json: Json = False,
) -> None:
    """Write a layout of a course as a Malmo mission."""
    from parqour.worlds.course.schema import as_course
    from parqour.worlds.mission.exporting.course import export

    check_output(out, "a mission", (".xml",))
    exported = export(as_course(open_world(name, changes), "export"), layout or 0)
    write_output(out, exported.xml)
    if as_json:
        emit({"mission": str(out), "omissions": exported.omissions})
        return
    say(f"Wrote {out}." + (" What Malmo cannot express:" if exported.omissions else ""))
    for omission in exported.omissions:
        say(f"- {omission}")


@app.command()
def drive(
    run: RunFolder,
    name: Annotated[
        str | None, typer.Option("--world", metavar="WORLD", help="Drive on this world instead.")
    ] = None,
    layout: Layout = None,
    stand_in: Annotated[
        bool, typer.Option("--stand-in", help="Use the stand-in even if Malmo is installed.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Play a trained policy through the MalmoPython API."""
    from parqour.malmo.driving import drive

    outcome = drive(parqour.load_run(run), parqour.load(name) if name else None, layout, stand_in)
    if as_json:
        emit(outcome._asdict())
        return
    where = "the stand-in" if outcome.stand_in else "Malmo"
    say(
        f"In {where}: a reward of {outcome.reward:g} in {outcome.steps} steps. The mission ended"
        + (f" with {outcome.ending!r}" if outcome.ending else "")
        + "."
    )
    for omission in outcome.omissions:
        say(f"Note: {omission}", "yellow")
