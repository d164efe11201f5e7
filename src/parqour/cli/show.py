import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from parqour.cli.options import Actions, Camera, Changes, Layout, WorldName, open_world
from parqour.cli.printing import out as stdout
from parqour.cli.printing import say, table
from parqour.errors import InputError
from parqour.worlds.schema import printable

if TYPE_CHECKING:
    from parqour.worlds.schema import World

COLOURED_CELLS = 20_000


def command(
    name: WorldName,
    layout: Layout = None,
    out: Annotated[
        Path | None, typer.Option(help="Write a picture (.png) or a video (.mp4, .gif).")
    ] = None,
    camera: Camera = "overview",
    live: Annotated[
        bool, typer.Option("--live", help="Redraw whenever the file is saved.")
    ] = False,
    changes: Changes = None,
    actions: Actions = None,
) -> None:
    """Print a world's map and rewards, or draw it."""
    from parqour.worlds.catalog import locate
    from parqour.worlds.course.layouts.factory import NoWayError
    from parqour.worlds.registry import kind_of

    def show() -> None:
        try:
            show_world(open_world(name, changes, actions))
        except NoWayError as error:
            show_world(error.draft)
            say(f"It cannot be finished. {error}", "yellow")

    def show_world(world: "World") -> None:
        kind_of(world).layouts.check(layout)
        if live or out is None:
            _print_world(world, layout)
        if out is not None:
            from parqour.reporting.world_pictures import write_world_picture

            write_world_picture(world, layout, camera, out)
            say(f"Wrote {out}.")

    if not live:
        show()
        return
    file, drawn = locate(name), None
    with suppress(KeyboardInterrupt):
        while True:
            with suppress(FileNotFoundError):  # Some editors remove a file to save it.
                if (contents := file.read_bytes()) != drawn:
                    drawn = contents
                    stdout.clear()
                    try:
                        show()
                    except InputError as error:
                        say(f"Error: {error}", "red")
                    say(f"Watching {file}. Ctrl-C stops.", "dim")
            time.sleep(0.2)


def _print_world(world: "World", layout: int | None) -> None:
    from parqour.worlds.registry import kind_of

    listed = kind_of(world).listing(layout)
    say(f"{world.heading}: {listed.summary}", "bold")
    say()
    fits = 2 * listed.marks.shape[1] <= stdout.width and listed.marks.size <= COLOURED_CELLS
    for marks, colours in zip(listed.marks.tolist(), listed.colours, strict=True):
        if stdout.is_terminal and fits:
            line = Text()
            for mark, colour in zip(marks, (255 * colours).astype(int).tolist(), strict=True):
                ink = "#ffffff" if sum(colour) < 400 else "#23233a"
                line.append(printable(f"{mark} "), f"{ink} on #{bytes(colour).hex()}")
            stdout.print(line)
        else:
            say("".join(marks))
    if listed.marks.size:
        say()
    table(listed.key, figures=(1,))
