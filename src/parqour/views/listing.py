"""A world as text: its map, and what things pay."""

from typing import NamedTuple

import numpy as np

from parqour.catalog import table_of
from parqour.draw.grid import cell_colours
from parqour.draw.scenery import Scenery
from parqour.sim.batch import Batch
from parqour.sim.layouts.factory import Factory
from parqour.worlds.course import Course
from parqour.worlds.grid import Cell, Grid
from parqour.worlds.gym import GymWorld
from parqour.worlds.listed import Listed
from parqour.worlds.mission import Mission
from parqour.worlds.reading import World

_ENDS = {None: "", "goal": "ends in success", "fail": "ends in failure"}


class Listing(NamedTuple):
    summary: str
    key: list[tuple[str, str, str]]  # A character or a name, what it pays, and what it is.
    marks: np.ndarray = np.zeros((0, 0), "U1")  # [rows, columns]
    colours: np.ndarray = np.zeros((0, 0, 3))


def listing(world: World, layout: int | None = None) -> Listing:
    match world:
        case Grid():
            return _of_grid(world)
        case Course():
            return _of_course(world, layout or 0)
        case Mission():
            from parqour.missions.pictures import describe_mission

            return Listing(*describe_mission(world))
        case Listed():
            key = [
                (
                    f"{state}: {name}",
                    f"{way.reward:+g}",
                    (_ENDS[way.ends] or f"leads to {way.to}")
                    + (f", noise {way.noise:g}" if way.noise else "")
                    + (f", {way.copies} copies" if way.copies > 1 else ""),
                )
                for state, choices in world.states.items()
                for name, way in choices.items()
            ]
            return Listing(
                f"{len(world.states)} states; {_objective(world, table_of(world).max_steps)}", key
            )
        case GymWorld():
            with world.make() as env:
                spaces = env.observation_space, env.action_space
            key = [
                ("observations", "", str(spaces[0])),
                ("actions", "", str(spaces[1])),
            ]
            return Listing(f"a Gymnasium env; {_objective(world, world.time_limit)}", key)


def _objective(world: World, time_limit: int) -> str:
    return f"gamma {world.gamma:g}, at most {time_limit:,} steps"


def _of_grid(grid: Grid) -> Listing:
    def meaning(mark: str, cell: Cell) -> str:
        if cell.leaves_to:
            pays = "" if cell.leaving_reward is None else f" and pays {cell.leaving_reward:+g}"
            return f"any action here leads to {cell.leaves_to}{pays}"
        plain = "wall" if cell.wall else "start" if mark == "S" else "floor"
        return _ENDS[cell.ends] or (
            f"sends the agent to {cell.sends_to}" if cell.sends_to else plain
        )

    key = [
        (
            mark,
            "" if cell.wall and cell.reward is None else f"{grid.reward_of(cell):+g}",
            meaning(mark, cell),
        )
        for mark, cell in grid.cells.items()
    ]
    if grid.bump_reward is not None:
        key.append(("bump", f"{grid.bump_reward:+g}", "a blocked step"))
    if grid.wind:
        key.append(("wind", "", " ".join(map(str, grid.wind))))
    rules = f"edges {grid.edges}" + (f", slip {grid.slip:.3g}" if grid.slip else "")
    summary = "{} x {}; {}; {}".format(*grid.shape, rules, _objective(grid, grid.time_limit))
    return Listing(summary, key, grid.characters, cell_colours(grid))


def _of_course(course: Course, layout: int) -> Listing:
    factory = Factory(course)
    scenery, names = Scenery(Batch.of(factory, [layout]), 0), list(course.all_blocks)
    by_column = {column: mark for mark, column in reversed(course.columns.items())}
    # A column with no character of its own goes by its top block: steps by their height.
    signs = [
        by_column.get(c) or (str(len(c) - 1)[-1] if c[-1] == "step" else "o")
        for c in factory.stock.columns
    ]
    marks, tops = np.array(signs)[scenery.ground], scenery.top_blocks()
    # What a mover hides at the start is listed too.
    beneath = [
        (signs[kind], names.index(column[-1]) if column else 0)
        for kind, column in enumerate(factory.stock.columns)
        if kind in scenery.ground
    ]
    moving = np.isin(tops, scenery.pieces["block"])
    marks[moving] = np.array([name[:1].upper() if name != "bar" else "*" for name in names])[
        tops[moving]
    ]
    key = {}
    for mark, top in [*zip(marks.flat, tops.flat, strict=True), *beneath]:
        if mark not in key:
            block = course.all_blocks[names[top]]
            about = [
                names[top] if top else "a gap",
                ("moves" if top in scenery.pieces["block"] else ""),
                _ENDS[block.ends],
            ]
            key[mark] = (
                str(mark),
                f"{block.reward if top else course.fall_reward:+g}",
                ", ".join(filter(None, about)),
            )
    marks[factory.rules.start_z, factory.rules.start_x] = "S"
    rows = [
        *key.values(),
        ("command", f"{course.command_reward:+g}", f"each one of: {', '.join(course.actions)}"),
    ]
    rows += [
        (name, f"{course.reward_of(name):+g}", "on top of its commands")
        for name in course.actions
        if course.reward_of(name)
    ]
    rows += [
        ("checkpoint", f"{c['reward']:+g}", f"once, at z = {c['row']}")
        for c in factory.rules.checkpoints
    ]
    which = f"layout {layout}, " if course.generated else ""
    summary = (
        f"{which}{factory.width} wide and {factory.length} long; "
        f"{_objective(course, factory.time_limit)}"
    )
    return Listing(summary, rows, marks, scenery.plan())
