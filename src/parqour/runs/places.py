"""A table with a name and a place for each state, for messages and pictures."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from parqour.catalog import table_of
from parqour.sim.keys import unpack
from parqour.sim.layouts.factory import Factory
from parqour.sim.progress import clear_run_values
from parqour.tables.course import course_table
from parqour.tables.mdp import Mdp
from parqour.worlds.course import Course
from parqour.worlds.grid import Grid
from parqour.worlds.listed import Listed
from parqour.worlds.mission import Mission
from parqour.worlds.reading import World


class Atlas(NamedTuple):
    mdp: Mdp
    name: Callable[[int], str]
    cells: np.ndarray | None = None  # int [states, 2]: the row and the column on the world's plan
    potential: np.ndarray | None = None  # [states]: what a learner that shapes its rewards uses

    def list(self, states: Sequence[int] | np.ndarray, most: int = 6) -> str:
        names = list(dict.fromkeys(map(self.name, np.asarray(states)[:5000].tolist())))
        more = (len(names) if len(states) <= 5000 else len(states)) - most
        return ", ".join(names[:most]) + (f" and {more:,} more" if more > 0 else "")


def atlas_of(world: World, layout: int | None = None) -> Atlas:
    if isinstance(world, Course):
        factory = Factory(world)
        mdp, keys = course_table(factory, layout or 0)
        paid, _, z, x, _ = unpack(factory.rules, factory.length, factory.width, keys)
        cells, potential = np.stack([z, x], axis=1), clear_run_values(factory)[paid, z]
        middle = factory.width // 2
        return Atlas(
            mdp, lambda s: f"(x={cells[s, 1] - middle}, z={cells[s, 0]})", cells, potential
        )
    mdp = table_of(world, layout)
    if isinstance(world, Grid):
        cells = np.stack(np.divmod(np.arange(mdp.states, dtype=np.int32), world.shape[1]), axis=1)
        return Atlas(mdp, lambda state: "({},{})".format(*cells[state]), cells)
    if isinstance(world, Mission):
        from parqour.missions.table import mission_table

        table = mission_table(world)
        cells = table.positions[:, [2, 0]] - table.corner
        return Atlas(mdp, lambda state: "(x={}, y={}, z={})".format(*table.positions[state]), cells)
    if isinstance(world, Listed):
        return Atlas(mdp, list(world.states).__getitem__)
    return Atlas(mdp, "state {}".format)
