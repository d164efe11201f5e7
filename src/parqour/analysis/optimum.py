"""`solve`: a world's optimum, with its best route in words."""

from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np

from parqour.errors import InputError
from parqour.exact.solver import Solution
from parqour.files import as_csv, whole, write_text
from parqour.kinds import kind_of
from parqour.mdps.routes import Route, follow
from parqour.outputs import check_output
from parqour.worlds.reading import World


class Solved(Solution):
    def __init__(self, world: World, layout: int | None = None, gamma: float | None = None) -> None:
        if gamma is not None and not 0 <= gamma <= 1:
            raise InputError(f"gamma: should be from 0 to 1; it is {gamma}.")
        self.world, self.layout, self.kind = world, layout, kind_of(world)
        self.labels = self.kind.labels(layout)
        super().__init__(self.labels.mdp, gamma)

    def __repr__(self) -> str:
        return f"Solved({self.world.name!r}, optimum={self.optimum}, states={self.states})"

    @cached_property
    def path(self) -> Route:
        """The best route from the first start, taking the likeliest way where there is chance."""
        plan = self.timed.plan if self.timed and self.needs_clock and self.mdp.deterministic else ()
        return follow(
            self.mdp, np.asarray(plan) if len(plan) else self.best_stationary, self.mdp.starts[0]
        )

    @property
    def route(self) -> list[str]:
        """The actions along `path`."""
        steps = zip(self.path.states, self.path.actions, strict=False)
        return [self.kind.action_names(state)[action] for state, action in steps]

    def export(self, file: str | PathLike[str]) -> None:
        """Write V* and Q*: a row for each state in a `.csv`, or arrays `v` and `q` in a `.npz`."""
        path, q, v = Path(file), self.q, self.v
        if q is None or v is None or self.mdp.slack:
            raise InputError(f"{path}: there is nothing to export. {' '.join(self.notes)}")
        check_output(path, "a file of values", (".csv", ".npz"))
        if path.suffix.lower() == ".npz":
            with whole(path) as scratch, scratch.open("wb") as stream:
                np.savez_compressed(stream, q=q, v=v)
            return
        names = self.kind.action_names()
        states = np.flatnonzero(self.mdp.choices).tolist()
        rows = ([state, self.labels.name(state), v[state], *q[state]] for state in states)
        write_text(path, as_csv(["state", "place", "v", *(f"q_{n}" for n in names)], rows))
