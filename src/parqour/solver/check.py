"""`check`: a world's findings and notes, in words."""

from collections.abc import Sequence

import numpy as np

from parqour.agents.settings import Settings
from parqour.envs.layouts import VALIDATION
from parqour.mdp.mdp import TooManyStatesError
from parqour.solver.faults import Fault, Kind, find_faults, misled_by_discount, not_shortest
from parqour.solver.solution import Solution
from parqour.worlds.kind import StateLabels, WorldKind
from parqour.worlds.registry import kind_of
from parqour.worlds.schema import Model, Result, World


class Finding(Model):
    kind: Kind
    message: str
    cells: tuple[tuple[int, int], ...] = ()  # Rows and columns from above; 1,000 at most.
    layout: int | None = None


class Checked(Result):
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def is_clean(self) -> bool:
        """Whether it could be checked, and had no findings."""
        return self.subject.world is not None and not self.findings


def check(
    world: World, layout: int | None = None, learner: Settings | None = None, layouts: int = 10
) -> Checked:
    """Check a world, or so many `layouts` of a generated course; and a `learner`'s discount."""
    kind = kind_of(world)
    kind.layouts.check(layout)
    kind, layout = kind.fixed_to(layout) if learner is None else (kind, layout)
    if not kind.has_mdp:
        return Checked(notes=(*kind.notes(), "It has no MDP, so its rewards cannot be checked."))
    numbers: Sequence[int | None] = [layout]
    if layout is None:
        numbers = kind.layouts.several(VALIDATION[:layouts]) or numbers
    findings: dict[str, Finding] = {}
    notes = {note: note for note in kind.notes()}
    for number in numbers:
        try:
            labels = kind.labels(number)
        except TooManyStatesError as error:
            return Checked(notes=(f"The rewards cannot be checked: {error}",))
        if labels.mdp.relaxed:
            return Checked(notes=("The rewards cannot be checked: there are too many states.",))
        solution = Solution(labels.mdp)
        where = "" if number is None else f"In layout {number}: "
        for fault in find_faults(solution, skip=findings):
            findings[fault.kind] = _in_words(kind, labels, fault, where, number)
        if learner is None and "shortest" not in notes and len(longer := not_shortest(solution)):
            notes["shortest"] = (
                f"{where}From {labels.list(longer)}, the best route is not the shortest one."
            )
        if learner is not None and "gamma" not in notes:
            potential = (
                labels.potential() if labels.potential and learner.episode_options.shaping else None
            )
            if len(misled := misled_by_discount(solution, learner.gamma, potential)):
                notes["gamma"] = (
                    f"{where}The learner's discount, {learner.gamma:g}, changes which route is "
                    f"best from {labels.list(misled)}. The grade uses the world's, {world.gamma:g}."
                )
    return Checked(findings=tuple(findings.values()), notes=tuple(notes.values())).about(world)


def _in_words(
    kind: WorldKind, labels: StateLabels, fault: Fault, where: str, layout: int | None
) -> Finding:
    fix = kind.advice(fault.kind, fault.states, fault.fix)
    cells = [] if labels.cells is None else np.unique(labels.cells[fault.states], axis=0).tolist()
    message = f"{where}{fault.problem.format(labels.list(fault.states))} {fix}"
    return Finding(kind=fault.kind, message=message, cells=tuple(cells[:1000]), layout=layout)
