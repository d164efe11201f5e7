from typing import Annotated

import typer

from parqour.cli.options import Actions, Camera, Changes, Layout, WorldName, open_world
from parqour.cli.printing import say
from parqour.errors import InputError


def command(
    name: WorldName,
    layout: Layout = None,
    camera: Camera = "chase",
    against: Annotated[
        list[str] | None,
        typer.Option(metavar="RUN", help="Race this run folder, optimal or random."),
    ] = None,
    runners: Annotated[
        int | None, typer.Option(min=2, help="The size of the crowd, with you; 8 by default.")
    ] = None,
    changes: Changes = None,
    actions: Actions = None,
) -> None:
    """Run a course yourself, with the keyboard."""
    from parqour.kinds import kind_of
    from parqour.races.entries import line_up
    from parqour.views.play import play
    from parqour.views.video_output import window

    if runners and not against:
        raise InputError("--runners goes with --against. Say whom to race.")
    course = kind_of(open_world(name, changes, actions)).as_course("play")
    rivals = line_up(course, against, seed=0) if against else []
    with window("record the optimal runner with `parqour watch WORLD --out FILE.mp4`") as screen:
        results = play(screen, course, layout or 0, rivals, (runners or 8) if rivals else 1, camera)
    for result in results:
        say(result)
