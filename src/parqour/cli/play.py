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
    from parqour.grading.races import line_up
    from parqour.reporting.play import play
    from parqour.reporting.video_output import window
    from parqour.worlds.course.schema import as_course

    if runners and not against:
        raise InputError("--runners goes with --against. Say whom to race.")
    course = as_course(open_world(name, changes, actions), "play")
    rivals = line_up(course, against, seed=0) if against else []
    with window("record the optimal runner with `parqour watch WORLD --out FILE.mp4`") as screen:
        results = play(screen, course, layout or 0, rivals, (runners or 8) if rivals else 1, camera)
    for result in results:
        say(result)
