"""Numbered layouts: which are graded, validated on and trained on."""

from collections.abc import Sequence
from typing import NamedTuple

from parqour.errors import InputError

GRADING = range(1_000_000)  # Never trained on, unless the user names one.
DEFAULT_GRADING = range(1_000)
VALIDATION = range(GRADING.stop, 1_010_000)  # For validating policies and tuning defaults.
TRAINING = range(VALIDATION.stop, 2**53)


def training_layouts(layout: int | None, count: int | None) -> range:
    """Return the one `layout` that the user named, or else `count` of TRAINING, or all."""
    return TRAINING[:count] if layout is None else range(layout, layout + 1)


class EpisodeOptions(NamedTuple):
    """Which episodes a learner plays. Only courses and missions have any choice."""

    layout: int | None = None
    train_layouts: int | None = None
    runners: int = 1
    shaping: bool = False
    reuse: int = 1
    trails: bool = False
    exploring_starts: float = 0.0


class Layouts(NamedTuple):
    """A world's numbered layouts. One that has none has a single layout, which is called None."""

    numbered: bool = False
    differ: bool = False
    graded: Sequence[int] | None = None  # By default.

    def check(self, layout: object) -> None:
        if layout is not None and not self.numbered:
            raise InputError("only a course has numbered layouts. Leave the layout out.")

    def vary(self, layout: int | None) -> bool:
        """Whether each episode has a new layout, given the one that the user named or None."""
        return self.differ and layout is None

    def one(self, layout: int | None) -> list[int] | None:
        """Return a list of the layout that is named, or else of the first."""
        return [layout or 0] if self.graded else None

    def trained_on(self, layout: int | None) -> list[int] | None:
        """Return a list of the one layout of a run, unless the default grade does as well."""
        is_default = self.graded is not None and not self.differ
        return [layout] if layout is not None and self.numbered and not is_default else None

    def several(self, layouts: Sequence[int]) -> Sequence[int] | None:
        """Return `layouts`, or None if they would all be the same."""
        return layouts if self.differ else None

    def only(self, layouts: Sequence[int] | None) -> int | None:
        """Return the layout that a Q-table is for."""
        if self.differ and (layouts is None or len(layouts) != 1):
            raise InputError("a Q-table fits one layout of a course. Name that layout alone.")
        return layouts[0] if layouts else 0 if self.graded else None

    def label(self, layout: int | None, form: str) -> str:
        """Return `form` with the layout's number in it, or nothing if all layouts are the same."""
        return form.format(layout or 0) if self.differ else ""

    @property
    def unit(self) -> str:
        """What a grade is a mean over."""
        return "layouts" if self.differ else "starts"
