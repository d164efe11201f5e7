"""From what the user entered in a race to its drivers."""

from collections.abc import Sequence
from os import PathLike
from typing import TypeAlias

from parqour.errors import InputError, blame
from parqour.runs.contests import Optimal, at_random, by_sight
from parqour.runs.races import Entry
from parqour.runs.rollouts import Policy
from parqour.runs.run import Run, load_run
from parqour.worlds.course import Course

EntryLike: TypeAlias = Run | Policy | str | PathLike[str]


def line_up(course: Course, entries: Sequence[EntryLike], seed: int) -> tuple[Course, list[Entry]]:
    """Return the course as the entered runs see it, and an Entry for each."""
    if not entries:
        raise InputError("a race needs an entry: a run folder, optimal or random.")
    lined_up, sights = [], []
    for index, entry in enumerate(entries):
        if entry in ("optimal", "random"):
            driver = Optimal() if entry == "optimal" else at_random(seed + index)
            lined_up.append(Entry(str(entry), driver))
        elif callable(entry):
            lined_up.append(Entry(getattr(entry, "__name__", "policy"), by_sight(entry)))
            sights.append(course)
        else:
            run = entry if isinstance(entry, Run) else load_run(entry)
            with blame(run.path):
                seen, policy = run.agent().moved_to(course)
                if not (isinstance(seen, Course) and callable(policy)):
                    raise InputError("a Q-table knows only one empty layout. Enter a DQN's run.")
            lined_up.append(Entry(str(run.path), by_sight(policy)))
            sights.append(seen)
    if len({(seen.view, seen.observation) for seen in sights}) > 1:
        raise InputError("these entries were trained with different views. Race like with like.")
    return (sights[0] if sights else course), lined_up
