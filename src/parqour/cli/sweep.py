import signal
from pathlib import Path
from typing import Annotated, Any

import typer

import parqour
from parqour.cli.options import (
    Actions,
    Changes,
    Json,
    Layouts,
    WorldName,
    layout_range,
    open_world,
    split,
    with_setting_flags,
)
from parqour.cli.printing import emit, err, print_sheet, say
from parqour.cli.progress import bar
from parqour.errors import InputError
from parqour.worlds.reading import read_value


@with_setting_flags
def command(
    name: WorldName,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=V1,V2", help="A setting, or world.KEY, and the values to try."),
    ] = None,
    seeds: Annotated[int, typer.Option(help="Runs of each combination.")] = 10,
    out: Annotated[
        Path | None, typer.Option(help="The sweep's folder. By default, one under runs/.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(help="Runs at once. By default, one for each core.")
    ] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster.")
    ] = None,
    layouts: Layouts = None,
    changes: Changes = None,
    actions: Actions = None,
    as_json: Json = False,
    more: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
    **settings: Any,
) -> None:
    """Compare settings over many seeds. The same command carries on an interrupted sweep."""
    pairs = [split(pair, "--vary") for pair in (*(vary or ()), *(more or ()))]
    varied = {key: _values(text) for key, text in pairs}
    if len(varied) < len(pairs):
        raise InputError("--vary: a name is given twice. List all its values at once.")
    world = open_world(name, changes, actions)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with bar("Getting ready") as show:
            options: dict[str, Any] = {"seeds": seeds, "out": out, "jobs": jobs, "ray": ray}
            options["progress"] = lambda done, total: show(
                done / total, f"{done:,} of {total:,} runs"
            )
            sweep = parqour.sweep(
                world, varied, layouts=layout_range(layouts), **options, **settings
            )
    except KeyboardInterrupt:
        say("Stopped. Finished runs are saved; the same command carries on.", console=err)
        raise typer.Exit(130) from None
    for failure in sweep.failures[:10]:
        say(f"Failed: {failure}", "red", err)
    if as_json:
        emit({"rows": sweep.rows, "sweep": str(sweep.path), "failures": sweep.failures})
    else:
        from parqour._util.formatting import counted
        from parqour.reporting.tables import sweep_sheet

        print_sheet(sweep_sheet(sweep.rows))
        say(
            f"Means over {counted(seeds, 'seed')}, with 95% intervals. See runs.csv, "
            f"table.csv{', gap.png' * sweep.has_gap} and curves.png in "
            f"{sweep.path}."
        )
    if not any(row["runs"] for row in sweep.rows):
        raise typer.Exit(1)


def _values(text: str) -> list[Any]:
    listed = read_value(f"[{text}]")
    if isinstance(listed, list):
        return listed
    return [read_value(part.strip()) for part in text.split(",")]
