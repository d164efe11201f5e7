"""A world from above, as the page draws it, and the brushes that it can be painted with."""

from contextlib import suppress
from typing import Any

import numpy as np

from parqour._util.arrays import Floats
from parqour.errors import NoMapError
from parqour.playground.editing import EXTRA_CELLS, maps_in
from parqour.playground.loading import check_cells
from parqour.worlds.course.kind import CourseKind
from parqour.worlds.course.pictures.scenery import VOID
from parqour.worlds.grid.kind import GridKind
from parqour.worlds.grid.schema import DEFAULT_LEGEND, Cell, Grid
from parqour.worlds.kind import WorldKind
from parqour.worlds.reading import read_toml

GRID_BRUSHES = {".": "floor", "#": "wall", "S": "start", "G": "goal", "X": "pit"}
EXTRA_NAMES = {"~": "mud", "+": "treat"}
CHANCE = "#ffc21a"


def scene_of(kind: WorldKind, layout: int, text: str) -> dict[str, Any]:
    number = layout if kind.layouts.differ else None
    scene = {
        "title": kind.world.heading,
        "kind": "grid" if kind.pictures.as_grid() else kind.world.kind,
        "layout": number,
        "board": board_of(kind, number),
        "maps": [
            {"section": index, "rows": rows} for index, rows in maps_in(read_toml(text)).items()
        ],
    }
    if isinstance(kind, CourseKind):
        rows = zip(kind.factory.first_rows, kind.factory.last_rows, strict=True)
        names = (section.type_name for section in kind.world.section)
        spans = [
            {"type": name, "first": a, "last": b} for name, (a, b) in zip(names, rows, strict=True)
        ]
        return scene | {
            "sections": spans,
            "palette": _course_palette(kind),
            "plain": kind.factory.is_plain,
        }
    return scene | {"palette": _grid_palette(kind.world) if isinstance(kind, GridKind) else []}


def board_of(kind: WorldKind, layout: int | None) -> dict[str, Any] | None:
    """Return each cell's colour and character, if the world has a map."""
    with suppress(NoMapError):
        colours = kind.pictures.top_down(layout)
        check_cells(colours[..., 0].size)
        marks = kind.listing(layout).marks
        marks = marks if marks.shape == colours.shape[:2] else np.full(colours.shape[:2], ".")
        board: dict[str, Any] = {"colours": _hex(colours), "marks": [*map("".join, marks)]}
        if drawn := kind.pictures.as_grid():
            grid = drawn[0]
            paying = {mark: cell.reward for mark, cell in grid.cells.items() if cell.reward}
            board |= {"rewards": paying, "ways": grid.steps, "wind": grid.wind}
        return board
    return None


def _hex(colours: Floats) -> Any:
    numbers = (255 * colours.clip(0, 1)).round().astype(int) @ (1 << 16, 1 << 8, 1)
    return np.vectorize("#{:06x}".format)(numbers).tolist()


def _grid_palette(grid: Grid) -> list[dict[str, str]]:
    legend = {mark: Cell(**keys) for mark, keys in EXTRA_CELLS.items()} | grid.legend
    marks = [*dict.fromkeys([*GRID_BRUSHES, *grid.cells, *legend])]
    sampler = Grid.model_construct(
        map="".join(marks), legend=legend, floor_reward=grid.floor_reward
    )
    listed = GridKind(sampler).listing()
    meanings = {mark: (reward, meaning) for mark, reward, meaning in listed.key}
    brushes = []
    for mark, colour in zip(marks, _hex(listed.colours)[0], strict=True):
        cell, (reward, meaning) = (DEFAULT_LEGEND | legend)[mark], meanings[mark]
        name = {"goal": "goal", "fail": "pit"}[cell.ends] if cell.ends else meaning
        name = (
            EXTRA_NAMES[mark] if mark in EXTRA_NAMES and cell == Cell(**EXTRA_CELLS[mark]) else name
        )
        name = "portal" if cell.sends_to or cell.leaves_to else name
        name += f" {reward}" * (cell.reward is not None)
        brushes.append({"mark": mark, "name": name, "about": meaning, "colour": colour})
    return brushes


def _course_palette(kind: CourseKind) -> list[dict[str, str]]:
    course, brushes = kind.world, {}
    for mark, column in course.columns.items():
        name = "checkpoint" if mark in course.checkpoint_cells else (column or ["gap"])[-1]
        colour = course.all_blocks[column[-1]].colour if column else VOID
        brushes[mark] = "start" if mark == "S" else name.replace("-", " "), colour
    for settings in kind.factory.settings:
        for mark, mover in settings.get("movers", {}).items():
            brushes[mark] = f"moving {mover.block}", course.all_blocks[mover.block].colour
        brushes |= dict.fromkeys(settings.get("random", ()), ("by chance", CHANCE))
    return [
        {"mark": mark, "name": name, "colour": colour} for mark, (name, colour) in brushes.items()
    ]
