"""Gymnasium's own grid worlds, FrozenLake and CliffWalking, as grids that can be drawn."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from parqour.mdp.terminations import FAIL, GOAL
from parqour.worlds.grid.schema import Grid
from parqour.worlds.schema import validate

if TYPE_CHECKING:
    from parqour.mdp.mdp import Mdp


class EnvMap(NamedTuple):
    """An env's map in the characters of a grid, with C for a cliff."""

    rows: tuple[str, ...]
    actions: tuple[str, ...]  # In the env's own order.


def map_of(core: Any, states: int | None, actions: int) -> EnvMap | None:
    """Return an unwrapped env's map, if its observations and actions are still those of one."""
    classes = {kind.__name__ for kind in type(core).__mro__}
    if "FrozenLakeEnv" in classes:
        marks, order = core.desc.astype(str), ("left", "down", "right", "up")
    elif "CliffWalkingEnv" in classes:
        marks, order = np.full(core.shape, "F"), ("up", "right", "down", "left")
        marks[-1], marks[-1, 0], marks[-1, -1] = "C", "S", "G"
    else:
        return None
    fits = (marks.size, len(order)) == (states, actions) and set(marks.flat) <= set("SFHGC")
    return EnvMap(tuple(map("".join, marks)), order) if fits else None


def grid_like(drawn: EnvMap, mdp: "Mdp", title: str) -> Grid:
    """Return a grid that is only to be looked at. The rewards in its cells are the MDP's."""
    rewards, termination = mdp.outcomes.reward, mdp.outcomes.termination
    legend: dict[str, dict[str, object]] = {
        mark: {"reward": float(max(rewards[termination == code], default=0))}
        for mark, code in (("G", GOAL), ("H", FAIL))
    }
    legend["C"] = {"reward": float(rewards.min()), "sends_to": "S"}
    floor = float(max(rewards[mdp.goes_on], default=0))
    keys = {"map": drawn.rows, "legend": legend, "floor_reward": floor, "title": title}
    return validate(Grid, keys | {"gamma": 0})
