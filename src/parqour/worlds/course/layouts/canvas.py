"""The canvas that a section's function paints on: many layouts of that section at once."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

from parqour.errors import InputError, unknown
from parqour.worlds.course.blocks import UNKNOWN
from parqour.worlds.course.layouts.limits import MAX_COLUMNS, MAX_HEIGHT, check_pieces, check_size
from parqour.worlds.course.layouts.tracks import Track
from parqour.worlds.course.rules.state import PIECE
from parqour.worlds.course.schema import Course

Column: TypeAlias = tuple[str, ...]


class Hand(NamedTuple):
    """What some hidden cells are drawn from."""

    name: tuple[object, ...]  # No other hand of the course has it.
    options: tuple[int, ...]  # Kinds of column.
    weights: tuple[float, ...]
    per: str
    deal: bool


class Hidden(tuple[str, ...]):
    """The blocks that a hidden cell shows. Each hand is a kind of column, though all look alike."""

    hand: Hand

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Hidden) and self.hand == other.hand

    def __hash__(self) -> int:
        return hash(self.hand)


class Stock:
    """Numbers the kinds of column and the tracks that a course's sections ask for."""

    def __init__(self, course: Course) -> None:
        self.course = course
        self.blocks = {name: number for number, name in enumerate(course.all_blocks)}
        self.columns: dict[Column, int] = {}
        self.tracks: dict[Track, int] = {}
        self.shapes: dict[tuple[int, int, int], None] = {}  # The fields of each SHAPE, in order.
        self.reaches: dict[int, int] = {}  # How far from its hub each track of a spinner runs.
        self.used_blocks: set[str] = set()
        self.height, self.mover_levels = 1, 0

    def column(self, column: str | Column) -> int:
        """Return the number of a column, given as a map character or as blocks from floor up."""
        blocks = self.course.columns[column] if isinstance(column, str) else column
        new = [] if blocks in self.columns else [blocks]
        while new:  # With it come all that it can become.
            if (one := new.pop()) not in self.columns:
                self.reach(len(one))
                self.columns[one] = len(self.columns)
                new += [self.worn(one, level) for level in range(len(one))]
            if len(self.columns) > MAX_COLUMNS:
                raise InputError(
                    f"it has over {MAX_COLUMNS:,} kinds of column, which is the limit."
                )
        return self.columns[blocks]

    def worn(self, column: Column, level: int) -> Column:
        """Return what is left of a column once its block at `level` has changed."""
        if level >= len(column) or not (becomes := self.course.all_blocks[column[level]].becomes):
            return column
        blocks = [*column[:level], becomes, *column[level + 1 :]]
        while blocks and blocks[-1] == "air":
            blocks.pop()
        return tuple(blocks)

    def track(self, track: Track) -> int:
        return self.tracks.setdefault(track, len(self.tracks))

    def block(self, name: str) -> int:
        if name not in self.blocks:
            raise InputError(unknown("block", name, self.blocks))
        self.used_blocks.add(name)
        return self.blocks[name]

    def reach(self, height: int) -> None:
        if height > MAX_HEIGHT:
            raise InputError(f"it is {height} blocks high; the limit is {MAX_HEIGHT}.")
        self.height = max(self.height, height)


class Canvas:
    """A section of `layouts` layouts. Rows and columns count from 0 at its north-west corner.

    A section's function must ask for the same columns, tracks and number of pieces whatever the
    generator draws, since all layouts of a course share them.
    """

    BELOW: ClassVar = {"water": "~", "lava": "L", "gap": "_"}

    def __init__(self, stock: Stock, layouts: int, width: int, section: int) -> None:
        self.section = section
        self.stock, self.layouts, self.width = stock, layouts, width
        self.ground = np.empty((layouts, 0, width), np.uint16)
        self.pieces = [np.zeros((layouts, 0), PIECE)]
        self.homes: list[tuple[Any, Sequence[Track]]] = []  # Each group of pieces' rows and tracks.
        self.starts: list[tuple[int, int]] = []
        self.marks: Any = 0  # [rows, width]: the number of each cell's marked checkpoint, or 0
        # A generous count of the steps that a best route takes here, for the default time limit.
        self.longest_route = 0

    def floor(self, length: int) -> None:
        """Make the section `length` rows of plain floor."""
        check_size(length, self.width)
        self.ground = np.full((self.layouts, length, self.width), self.stock.column("."), np.uint16)
        self.longest_route = 2 * length + self.width

    def bar_the_way(self, rows: int) -> None:
        """Note that in so many rows the only way through may be at the far side."""
        self.longest_route += max(0, rows - 1) * self.width

    def need_rows(self, rows: int, key: str) -> None:
        if self.ground.shape[1] < rows:
            raise InputError(f"{key}: that needs a length of {rows} or more.")

    def paint(self, column: str | Column, rows: slice, where: Any = True) -> None:
        """Put a column in `rows`, wherever `where` [layouts, rows, width] is true."""
        np.copyto(self.ground[:, rows], self.stock.column(column), where=where)

    def hidden(
        self, name: object, options: Mapping[str, float], per: str = "cell", deal: bool = False
    ) -> Column:
        """Return a column that is drawn in play from `options`, map characters with their weights.

        With `deal`, the cells that are painted with one `name` share a hand.
        """
        weights = {mark: options[mark] for mark in sorted(options) if options[mark]}
        kinds = tuple(map(self.stock.column, weights))
        height = max(1, *(len(self.stock.course.columns[mark]) for mark in weights))
        column = Hidden([UNKNOWN] * height)
        column.hand = Hand((self.section, name), kinds, (*weights.values(),), per, deal)
        return column

    def span(self, first: np.ndarray, cells: int) -> np.ndarray:
        """Return bool [..., width]: `cells` columns from each of `first` [...] eastwards."""
        if cells > self.width:
            raise InputError(f"{cells} cells do not fit in a course {self.width} wide.")
        offset = np.arange(self.width) - first[..., None]
        return (offset >= 0) & (offset < cells)

    def add_pieces(
        self,
        block: str,
        tracks: Sequence[Track],
        *,
        x: Any,
        z: Any,
        y: int,
        height: int = 1,
        lead: Any = 0,
        choice: Any = 0,
        present: Any = True,
    ) -> None:
        """Add moving stacks of `block`, each on `tracks[choice]` and `lead` steps along it.

        `x`, `z`, `lead`, `choice` and `present` broadcast to [layouts, pieces]. A piece that a
        layout lacks has no height.
        """
        self.stock.block(block)
        if self.stock.course.all_blocks[block].becomes:
            raise InputError(
                f"{block} becomes another block, so it cannot move. Use one that stays."
            )
        lifts = sorted({stop.up for track in tracks for stop in track})
        if y + min(lifts) < 0:
            raise InputError(f"it would go below the floor. Start it at level {-min(lifts)}.")
        self.stock.reach(y + max(lifts) + height)
        self.stock.mover_levels = max(self.stock.mover_levels, y + max(lifts) + height)
        numbers = np.array([self.stock.track(track) for track in tracks])
        shape = np.broadcast_shapes(
            (self.layouts, 1), *map(np.shape, (x, z, lead, choice, present))
        )
        check_pieces(shape[1] + sum(group.shape[1] for group in self.pieces))
        pieces = np.zeros(shape, PIECE)
        pieces["x"], pieces["y"], pieces["z"] = x, y, z
        pieces["height"] = height * present
        pieces["block"] = self.stock.block(block)
        pieces["track"] = numbers[choice]
        pieces["lead"] = lead % np.array([len(track) for track in tracks])[choice]
        self.pieces.append(pieces)
        self.homes.append((z, tracks))
        for low in lifts:
            self.stock.shapes[self.stock.block(block), y + low, y + low + height] = None
        # A runner may have to wait a whole period at each row of them.
        self.longest_route += max(map(len, tracks)) * len(set(pieces["z"][0].tolist()))
