from pathlib import Path
from typing import Annotated

import typer

from parqour.cli.options import two_numbers
from parqour.cli.printing import say
from parqour.errors import InputError
from parqour.files import write_bytes
from parqour.worlds.writing import grid_file, new_map


def command(
    file: Annotated[Path, typer.Argument(help="The file to write: .toml, or .txt for a bare map.")],
    source: Annotated[
        str | None, typer.Option("--from", metavar="WORLD", help="Copy this world.")
    ] = None,
    size: Annotated[int | None, typer.Option(help="Cells along a side; 10 by default.")] = None,
    target: Annotated[
        str | None, typer.Option(metavar="R,C", help="Row and column, from 0.")
    ] = None,
    pitfall: Annotated[
        str | None, typer.Option(metavar="R,C", help="Row and column, from 0.")
    ] = None,
) -> None:
    """Write a world file to edit: a new grid, or a copy of another world."""
    if file.exists():
        raise InputError(f"{file}: this already exists. Choose another name.")
    if source is None:
        cells = (
            (text and two_numbers(text, ",", flag, "3,4")) or None
            for flag, text in (("--target", target), ("--pitfall", pitfall))
        )
        text = new_map(side := 10 if size is None else size, *cells)
        contents = {".toml": grid_file(text, side).encode(), ".txt": text.encode()}
    elif (size, target, pitfall) != (None, None, None):
        raise InputError(
            "--from copies a world as it is. Leave out --size, --target and --pitfall."
        )
    else:
        from parqour.catalog import locate

        original = locate(source)
        contents = {original.suffix.lower(): original.read_bytes()}
    if file.suffix.lower() not in contents:
        raise InputError(f"{file}: its name should end in {' or '.join(contents)}.")
    write_bytes(file, contents[file.suffix.lower()])
    say(f"Wrote {file}. Edit it, and then try: parqour train {file}")
