from pathlib import Path
from typing import Annotated

import typer

import parqour
from parqour._util.user_code import names_code
from parqour.cli.options import (
    Actions,
    Camera,
    Changes,
    Imports,
    Layout,
    OtherWorld,
    open_world,
    two_numbers,
    world_for,
)
from parqour.cli.printing import say
from parqour.errors import InputError

Size = Annotated[
    str | None, typer.Option(metavar="WxH", help="Pixels in each panel; 640x360 by default.")
]
Speed = Annotated[float, typer.Option(help="Play the video so many times as fast.")]
Title = Annotated[str | None, typer.Option(help="The video's title. By default, the world's.")]


def command(
    subject: Annotated[
        str,
        typer.Argument(
            metavar="RUN|AGENT|WORLD",
            help="A run folder, any agent with --world, or a world to see its optimal runner.",
        ),
    ],
    out: Annotated[
        Path | None, typer.Option(help="Write a .mp4 or .gif instead of opening a window.")
    ] = None,
    name: OtherWorld = None,
    layout: Layout = None,
    start: Annotated[
        str | None, typer.Option(metavar="R,C", help="The cell to start from, on a grid.")
    ] = None,
    camera: Camera = "chase",
    stages: Annotated[
        bool, typer.Option("--stages", help="Show early, middle and final policies side by side.")
    ] = False,
    size: Size = None,
    speed: Speed = 1.0,
    title: Title = None,
    changes: Changes = None,
    actions: Actions = None,
    _modules: Imports = None,
) -> None:
    """Show a video of an agent, with the optimal runner as a ghost."""
    from parqour.runs.run import is_run_folder

    cell = None if start is None else two_numbers(start, ",", "--start", "0,0")
    options = {
        "layout": layout,
        "start": cell,
        "camera": camera,
        "stages": stages,
        "size": read_size(size),
        "speed": speed,
        "title": title,
    }
    if name is None and not (is_run_folder(subject) or names_code(subject)):
        parqour.watch(open_world(subject, changes, actions), out, **options)
    else:
        world = world_for(subject, name, changes, actions)
        parqour.watch(subject, out, world=world if name or changes or actions else None, **options)
    if out is not None:
        say(f"Wrote {out}.")


def read_size(text: str | None) -> tuple[int, int] | None:
    size = None if text is None else two_numbers(text, "[xX]", "--size", "640x360")
    if size and not all(64 <= side <= 3840 for side in size):
        raise InputError(f"--size {text}: each side is from 64 to 3840 pixels.")
    return size
