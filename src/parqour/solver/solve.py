"""`solve`: a world's optimum, with its best route in words."""

from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np

from parqour._util.displayed import Displayed
from parqour._util.files import as_csv, check_output, whole_output, write_output
from parqour.errors import InputError
from parqour.mdp.routes import Route, follow
from parqour.solver.solution import Solution
from parqour.worlds.registry import kind_of
from parqour.worlds.schema import World


class Solved(Solution, Displayed):
    def __init__(self, world: World, layout: int | None = None, gamma: float | None = None) -> None:
        self.world, self.layout, self.kind = world, layout, kind_of(world)
        self.labels = self.kind.labels(layout)
        super().__init__(self.labels.mdp, gamma)

    def __repr__(self) -> str:
        return f"Solved({self.world.name!r}, optimum={self.optimum}, states={self.states})"

    @property
    def notes(self) -> list[str]:
        return self.kind.notes() + super().notes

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

    @cached_property
    def places(self) -> list[str]:
        """A name for each state that no other has."""
        if not (columns := self.kind.coordinates(self.layout)):
            return [*map(self.labels.name, range(self.mdp.states))]
        form = f"({', '.join(f'{name}={{}}' for name in columns)})"
        return [form.format(*row) for row in np.transpose([*columns.values()]).tolist()]

    def export(self, file: str | PathLike[str]) -> None:
        """Write a row for each state in a `.csv`, or arrays `v`, `q` and `place` in a `.npz`."""
        path, q, v = Path(file), self.q, self.v
        if q is None or v is None or self.mdp.slack:
            raise InputError(f"{path}: there is nothing to export. {' '.join(self.notes)}")
        check_output(path, "a file of values", (".csv", ".npz"))
        if path.suffix.lower() == ".npz":
            with whole_output(path) as scratch, scratch.open("wb") as stream:
                np.savez_compressed(stream, q=q, v=v, place=np.array(self.places))
            return
        names = self.kind.action_names()
        states = np.flatnonzero(self.mdp.choices).tolist()
        rows = ([state, self.places[state], v[state], *q[state]] for state in states)
        write_output(path, as_csv(["state", "place", "v", *(f"q_{n}" for n in names)], rows))
