"""A grid world. Its states are its cells, in reading order."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from parqour._util.arrays import Floats, Image, Ints
from parqour.envs.base import Slots
from parqour.envs.mdp import MdpSlots
from parqour.envs.policy import Policy
from parqour.errors import InputError
from parqour.mdp.mdp import Mdp
from parqour.mdp.reachability import paths_to, reachable
from parqour.render.video import Video
from parqour.worlds.encoding import Encoding, QAxes
from parqour.worlds.grid.mdp import grid_mdp, per_cell
from parqour.worlds.grid.pictures import GridPainter, cell_colours
from parqour.worlds.grid.schema import Cell, Grid
from parqour.worlds.kind import ENDS, Listing, StateLabels, WorldKind
from parqour.worlds.pictures import Pictures, Shot, Solver
from parqour.worlds.transfer import Transfer


class GridSlots(MdpSlots):
    def __init__(self, mdp: Mdp, count: int, grid: Grid) -> None:
        super().__init__(mdp, count)
        self.grid = grid

    def render(self, slot: int) -> Image:
        return GridPainter(self.grid).frame([divmod(int(self.states[slot]), self.grid.shape[1])])


class GridEncoding(Encoding):
    kind: "GridKind"
    world: Grid

    def map_planes(self) -> Floats:
        grid = self.world
        rewards = per_cell(grid, grid.reward_of)
        planes = [
            per_cell(grid, lambda cell: cell.wall),
            per_cell(grid, lambda cell: cell.ends == "goal"),
            per_cell(grid, lambda cell: cell.ends == "fail"),
            (rewards - np.median(rewards)) / (np.ptp(rewards) or 1),
        ]
        return np.stack(planes, axis=-1)

    def q_axes(self, layout: int | None = None) -> QAxes:
        return super().q_axes(layout)._replace(shape=self.world.shape, is_map=True)


class GridTransfer(Transfer):
    kind: "GridKind"
    world: Grid

    @property
    def description(self) -> str:
        return "{} x {} grid".format(*self.world.shape)

    def shares_states(self, layout: int | None, other: WorldKind, theirs: int | None) -> bool:
        """A grid numbers its cells whatever lies in them."""
        return (self.description, self.kind.action_names()) == (
            other.transfer.description,
            other.action_names(),
        )


class GridPictures(Pictures):
    """The pictures of any world that `as_grid` can stand for."""

    def as_grid(self) -> tuple[Grid, list[int]] | None:
        assert isinstance(self.world, Grid)
        return self.world, list(range(len(self.world.actions)))

    def top_down(self, layout: int | None = None) -> Floats:
        drawn = self.as_grid()
        return cell_colours(drawn[0]) if drawn else super().top_down(layout)

    def frames(self, policies: Mapping[str, Policy | Floats], optimal: Solver, shot: Shot) -> Video:
        from parqour.worlds.grid.video import grid_video

        if (drawn := self.as_grid()) is None:
            return super().frames(policies, optimal, shot)
        actions = {name: self.kind.play.state_policy(policy) for name, policy in policies.items()}
        mdp, start = self.kind.mdp(), self._start(shot.start, drawn[0].shape[1])
        return grid_video(drawn[0], mdp, actions, optimal(mdp), start)

    def _start(self, cell: tuple[int, int] | None, columns: int) -> int:
        """Return the state of `cell`, or else the start that is farthest from a goal."""
        mdp = self.kind.mdp()
        if cell is None:
            return int(mdp.starts[paths_to(mdp, mdp.reaches_goal).steps[mdp.starts].argmax()])
        state = cell[0] * columns + cell[1]
        if not (0 <= cell[1] < columns and 0 <= state < mdp.states and mdp.choices[state]):
            raise InputError("start: {},{} is not an open cell. Both count from 0.".format(*cell))
        return state


class GridKind(WorldKind):
    world: Grid
    model = Grid
    encoding = cached_property(GridEncoding)
    transfer = cached_property(GridTransfer)
    pictures = cached_property(GridPictures)

    def _build_mdp(self, layout: int) -> Mdp:
        return grid_mdp(self.world)

    def labels(self, layout: int | None = None) -> StateLabels:
        mdp, cells = self.mdp(layout), self.world.places
        return StateLabels(mdp, lambda state: "({},{})".format(*cells[state]), cells)

    def action_names(self, state: int | None = None) -> list[str]:
        return self.world.actions

    def advice(self, fault: str, states: Ints, fix: str) -> str:
        if fault == "unreachable-goal":
            return _narrowest_gap(self.world, self.labels(), states) or fix
        if fault == "reward-loop":
            return f"{fix} The loop's reward comes from {_reward_keys(self.world, states)}."
        return fix

    @property
    def time_limit(self) -> int:
        return self.world.time_limit

    def slots(self, count: int, **options: Any) -> Slots:
        return GridSlots(self.mdp(), count, self.world, **options)

    def listing(self, layout: int | None = None) -> Listing:
        grid = self.world

        def meaning(mark: str, cell: Cell) -> str:
            if cell.leaves_to:
                suffix = (
                    "" if cell.leaving_reward is None else f", with reward {cell.leaving_reward:+g}"
                )
                return f"any action here leads to {cell.leaves_to}{suffix}"
            plain = "wall" if cell.wall else "start" if mark == "S" else "floor"
            return ENDS[cell.ends] or (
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
        summary = "{} x {}; {}; {}".format(*grid.shape, rules, self._objective())
        return Listing(summary, key, grid.characters, cell_colours(grid))


def _reward_keys(grid: Grid, cells: Ints) -> str:
    keys = {
        "floor_reward" if grid.cells[mark].reward is None else f"legend.{mark}.reward"
        for mark in np.unique(grid.characters.flat[cells])
    }
    return " and ".join(sorted(keys))


def _narrowest_gap(grid: Grid, labels: StateLabels, starts: Ints) -> str | None:
    from scipy.ndimage import distance_transform_cdt, label

    mine = reachable(labels.mdp, starts, labels.mdp.available).reshape(grid.shape)
    goals = per_cell(grid, lambda cell: cell.ends == "goal", bool)
    regions = label(goals | per_cell(grid, lambda cell: cell.holds_agent, bool))[0]
    theirs = np.isin(regions, regions[goals])
    distance, nearest = distance_transform_cdt(~theirs, "taxicab", return_indices=True)
    near = np.argmin(np.where(mine, distance, np.inf))
    far = np.ravel_multi_index(tuple(nearest.reshape(2, -1)[:, near]), grid.shape)
    if (cells := distance.flat[near] - 1) < 1:
        return None
    return f"Open the {cells} cell(s) between {labels.name(int(near))} and {labels.name(int(far))}."
