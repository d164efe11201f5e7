"""`check`: a world's findings and notes, in words."""

from collections.abc import Sequence

import numpy as np

from parqour.agents.settings import Settings
from parqour.catalog import check_layout, has_table, is_generated
from parqour.exact.checks import Fault, Kind, find_faults, misled_by_discount, not_shortest
from parqour.exact.solver import Solution
from parqour.runs.places import Atlas, atlas_of
from parqour.sim.layouts import CHOOSING
from parqour.tables.course import TooManyStatesError
from parqour.tables.grid import per_cell
from parqour.tables.paths import reachable
from parqour.worlds.grid import Grid
from parqour.worlds.mission import Mission
from parqour.worlds.reading import World
from parqour.worlds.schema import Model


class Finding(Model):
    kind: Kind
    message: str
    cells: tuple[tuple[int, int], ...] = ()  # Rows and columns on the world's plan; 1,000 at most.
    layout: int | None = None


class Checked(Model):
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()


def check(
    world: World, layout: int | None = None, learner: Settings | None = None, layouts: int = 10
) -> Checked:
    """Check a world, or so many `layouts` of a generated course; and a `learner`'s discount."""
    check_layout(world, layout)
    if not has_table(world):
        return Checked(notes=("This env has no table, so its rewards cannot be checked.",))
    numbers: Sequence[int | None] = [layout]
    if layout is None and is_generated(world):
        numbers = CHOOSING[:layouts]
    findings: dict[str, Finding] = {}
    notes: dict[str, str] = {}
    if isinstance(world, Mission):
        from parqour.missions.table import setup_of

        notes = {note: note for note in setup_of(world).notes if "simulated" in note}
    for number in numbers:
        try:
            atlas = atlas_of(world, number)
        except TooManyStatesError as error:
            return Checked(notes=(f"The rewards cannot be checked: {error}",))
        solution = Solution(atlas.mdp)
        where = "" if number is None else f"In layout {number}: "
        for fault in find_faults(solution, skip=findings):
            findings[fault.kind] = _in_words(world, atlas, fault, where, number)
        if "shortest" not in notes and len(longer := not_shortest(solution)):
            notes["shortest"] = (
                f"{where}From {atlas.list(longer)}, the best route is not the shortest one."
            )
        if learner is not None and "gamma" not in notes:
            potential = atlas.potential if getattr(learner, "shaping", False) else None
            if len(misled := misled_by_discount(solution, learner.gamma, potential)):
                notes["gamma"] = (
                    f"{where}The learner's discount, {learner.gamma:g}, changes which route is "
                    f"best from {atlas.list(misled)}. The grade uses the world's, {world.gamma:g}."
                )
    return Checked(findings=tuple(findings.values()), notes=tuple(notes.values()))


def _in_words(world: World, atlas: Atlas, fault: Fault, where: str, layout: int | None) -> Finding:
    mend = fault.mend
    if fault.kind == "unreachable-goal" and isinstance(world, Grid):
        mend = _narrowest_gap(world, atlas, fault.states) or mend
    if fault.kind == "unreachable-goal" and isinstance(world, Mission):
        mend += f" Or name more commands with --actions, which are now: {','.join(world.actions)}."
    if fault.kind == "reward-loop" and isinstance(world, Grid):
        mend += f" The loop is paid by {_paying_keys(world, fault.states)}."
    cells = [] if atlas.cells is None else np.unique(atlas.cells[fault.states], axis=0).tolist()
    message = f"{where}{fault.problem.format(atlas.list(fault.states))} {mend}"
    return Finding(kind=fault.kind, message=message, cells=tuple(cells[:1000]), layout=layout)


def _paying_keys(grid: Grid, cells: np.ndarray) -> str:
    keys = {
        "floor_reward" if grid.cells[mark].reward is None else f"legend.{mark}.reward"
        for mark in np.unique(grid.characters.flat[cells])
    }
    return " and ".join(sorted(keys))


def _narrowest_gap(grid: Grid, atlas: Atlas, starts: np.ndarray) -> str | None:
    from scipy.ndimage import distance_transform_cdt, label

    mine = reachable(atlas.mdp, starts, atlas.mdp.available).reshape(grid.shape)
    goals = per_cell(grid, lambda cell: cell.ends == "goal", bool)
    regions = label(goals | per_cell(grid, lambda cell: cell.holds_agent, bool))[0]
    theirs = np.isin(regions, regions[goals])
    distance, nearest = distance_transform_cdt(~theirs, "taxicab", return_indices=True)
    near = np.argmin(np.where(mine, distance, np.inf))
    far = np.ravel_multi_index(tuple(nearest.reshape(2, -1)[:, near]), grid.shape)
    if (cells := distance.flat[near] - 1) < 1:
        return None
    return f"Open the {cells} cell(s) between {atlas.name(int(near))} and {atlas.name(int(far))}."
