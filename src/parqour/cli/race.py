from pathlib import Path
from typing import Annotated

import typer

from parqour._util.formatting import counted
from parqour.cli.options import AGENTS, Camera, Changes, Json, Layout, WorldName, open_world
from parqour.cli.printing import emit, print_sheet, say
from parqour.cli.progress import bar
from parqour.cli.watch import Size, Speed, Title, read_size


def command(
    name: WorldName,
    entries: Annotated[list[str], typer.Argument(metavar="ENTRY...", help=AGENTS)],
    runners: Annotated[
        int, typer.Option(help="Runners in each race, shared among the entries.")
    ] = 8,
    races: Annotated[
        int, typer.Option(min=1, max=10**6, help="How many, each on the next layout from 0.")
    ] = 200,
    seed: Annotated[
        int,
        typer.Option(
            min=0, max=2**62, help="Seeds the runners' random priority, and the random entry."
        ),
    ] = 0,
    out: Annotated[
        Path | None, typer.Option(help="Write a video of one race, as .mp4 or .gif.")
    ] = None,
    layout: Layout = None,
    camera: Camera = "chase",
    size: Size = None,
    speed: Speed = 1.0,
    title: Title = None,
    changes: Changes = None,
    as_json: Json = False,
) -> None:
    """Race entries against one another, and print a league table."""
    from parqour.grading.races import NO_OPTIMUM, league, line_up
    from parqour.render.captions import paced
    from parqour.reporting.tables import league_sheet
    from parqour.reporting.video_output import check_video, save
    from parqour.worlds.course.pictures.painter import SIZE
    from parqour.worlds.course.pictures.video import race_video
    from parqour.worlds.course.schema import as_course

    shot = (camera, read_size(size) or SIZE, seed)
    if out is not None:
        check_video(out)
    course = as_course(open_world(name, changes), "race")
    lined_up = line_up(course, entries, seed)
    video = race_video(course, layout or 0, [entry[:2] for entry in lined_up], runners, *shot)
    video = paced(video, speed, course.heading if title is None else title)
    with bar("Racing"):
        standings = league(course, lined_up, runners, range(races), seed)
        if out is not None:
            save(video, out)
    if as_json:
        rows = [standing.model_dump() for standing in standings]
        emit({"rows": rows, "runners": runners, "races": races, "notes": [NO_OPTIMUM]})
        return
    say(f"{course.heading}: {counted(races, 'race')} of {runners}", "bold")
    say()
    print_sheet(league_sheet(standings))
    if out is not None:
        say(f"Wrote {out}.")
