"""What the parts of a kind of world share."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from parqour.worlds.kind import WorldKind


class Part:
    """One of the small interfaces that a WorldKind hands out."""

    def __init__(self, kind: "WorldKind") -> None:
        self.kind, self.world = kind, kind.world
