"""What every activity supplies. Its `command` methods are those that the page can call."""

from parqour.errors import InputError
from parqour.playground.studio import Studio
from parqour.worlds.grid.schema import Grid


class Activity:
    def __init__(self, studio: Studio) -> None:
        self.studio, self.publish = studio, studio.line.publish

    def enter(self) -> None:
        """Tell the page all that it shows. It has just come into view, or the text has changed."""

    @property
    def is_moving(self) -> bool:
        """Whether it wants a `tick` for each frame."""
        return False

    def tick(self) -> None:
        pass

    def as_grid(self) -> tuple[Grid, list[int]]:
        if (drawn := self.studio.kind.pictures.as_grid()) is None:
            raise InputError("This lesson needs a grid.")
        return drawn
