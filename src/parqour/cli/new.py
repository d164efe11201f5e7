from pathlib import Path
from typing import Annotated

import typer

from parqour._util.files import write_bytes
from parqour.cli.options import two_numbers
from parqour.cli.printing import say
from parqour.errors import InputError, blame
from parqour.worlds.writing import file_of, grid_file, new_map

Cells = Annotated[
    list[str] | None,
    typer.Option(metavar="R,C", help="Row and column, from 0. With --from, it can be repeated."),
]


def command(
    file: Annotated[Path, typer.Argument(help="The file to write: .toml, or .txt for a bare map.")],
    source: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="WORLD", help="Copy a world, a .csv of rewards or a MovingAI .map."
        ),
    ] = None,
    size: Annotated[int | None, typer.Option(help="Cells along a side; 10 by default.")] = None,
    target: Cells = None,
    pitfall: Cells = None,
) -> None:
    """Write a world file to edit: a new grid, or a copy of another world."""
    if file.exists():
        raise InputError(f"{file}: this already exists. Choose another name.")
    endings = {
        name: [two_numbers(text, ",", f"--{name}", "3,4") for text in texts]
        for name, texts in (("target", target), ("pitfall", pitfall))
        if texts
    }
    said = ""
    if source is None:
        if any(len(cells) > 1 for cells in endings.values()):
            raise InputError("a new grid has one target and one pitfall. Draw more in the file.")
        cells = (endings[name][0] if name in endings else None for name in ("target", "pitfall"))
        text = new_map(side := 10 if size is None else size, *cells)
        contents = {".toml": grid_file(text, side).encode(), ".txt": text.encode()}
    elif size is None and Path(source).suffix.lower() in (".csv", ".map"):
        text, said = _imported(source, endings)
        contents = {".toml": text.encode()}
    elif size is not None or endings:
        raise InputError(
            "--from copies a world as it is. Leave out --size; and --target and --pitfall too, "
            "unless it is a .csv or a .map."
        )
    else:
        from parqour.worlds.catalog import locate

        original = locate(source)
        contents = {original.suffix.lower(): original.read_bytes()}
    if file.suffix.lower() not in contents:
        raise InputError(f"{file}: its name should end in {' or '.join(contents)}.")
    write_bytes(file, contents[file.suffix.lower()])
    say(f"Wrote {file}{said}. Edit it, and then try: parqour train {file}")


def _imported(source: str, endings: dict[str, list[tuple[int, int]]]) -> tuple[str, str]:
    """Return the file's text, and what was made of the source."""
    from parqour._util.formatting import counted
    from parqour.worlds.catalog import from_keys, locate
    from parqour.worlds.grid.importing import drawn_from_rewards
    from parqour.worlds.reading import read_keys

    path = locate(source)
    with blame(source):
        from_keys(keys := drawn_from_rewards(read_keys(path) | endings))
    goals, pits = (
        sum(keys["map"].count(m) for m, cell in keys["legend"].items() if cell.get("ends") == ends)
        for ends in ("goal", "fail")
    )
    rows = keys["map"].split()
    held = f"{counted(goals, 'target')} and {counted(pits, 'pitfall')}"
    return file_of(keys), f": {len(rows)} x {len(rows[0])} cells, with {held}"
