from typing import Annotated

import typer

from parqour.cli.printing import say


def command(
    name: Annotated[
        str | None,
        typer.Argument(metavar="[WORLD or RUN]", help="What to open. By default you choose there."),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65_535, help="0 for any free one. By default 8642, if it is free."),
    ] = None,
) -> None:
    """Build a world, and watch it being learned, in your browser."""
    from parqour.playground.server import serve

    serve(name, port, browser, say)
