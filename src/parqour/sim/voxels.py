"""What block is where, at a given phase of the movers."""

import numpy as np

from parqour.compiled import Record, inlined, kernel
from parqour.sim.state import AIR, GLASS, NONE, Layout, Rules


@inlined
def inside(layout: Layout, x: int, z: int) -> bool:
    return 0 <= z < layout.ground.shape[0] and 0 <= x < layout.ground.shape[1]


@inlined
def waypoint(rules: Rules, piece: Record, phase: int) -> Record:
    return rules.tracks[piece.track, phase + piece.lead]


@inlined
def foot_of(rules: Rules, piece: Record, phase: int) -> int:
    """Return the level of a piece's lowest block."""
    return piece.y + waypoint(rules, piece, phase).dy


@inlined
def is_in_column(rules: Rules, piece: Record, phase: int, x: int, z: int) -> bool:
    at = waypoint(rules, piece, phase)
    return at.present and piece.x + at.dx == x and piece.z + at.dz == z


@inlined
def piece_at(rules: Rules, layout: Layout, phase: int, x: int, y: int, z: int) -> int:
    """Return the piece that fills a cell inside the course, or NONE. Of two, the later wins."""
    visit = layout.first_visit[z, x] if len(layout.pieces) else NONE
    while visit != NONE:
        piece = layout.pieces[layout.visits[visit].piece]
        above_foot = y - foot_of(rules, piece, phase)
        if 0 <= above_foot < piece.height and is_in_column(rules, piece, phase, x, z):
            return layout.visits[visit].piece
        visit = layout.visits[visit].next
    return NONE


@inlined
def block_at(rules: Rules, layout: Layout, phase: int, x: int, y: int, z: int) -> int:
    """Return the kind of block in any cell. The glass round the course has no top."""
    if not inside(layout, x, z):
        return GLASS
    if not 0 <= y < rules.palette.shape[1]:
        return AIR
    piece = piece_at(rules, layout, phase, x, y, z)
    if piece != NONE:
        return np.int64(layout.pieces[piece].block)  # type: ignore[return-value]
    return np.int64(rules.palette[layout.ground[z, x], y])  # type: ignore[return-value]


@kernel
def index_pieces(rules: Rules, layout: Layout) -> None:
    """Chain each piece to every column that its track crosses. Writes the layout's visits."""
    if len(layout.pieces) == 0:
        return
    layout.first_visit[:] = NONE
    used = 0
    for number in range(len(layout.pieces)):
        piece = layout.pieces[number]
        for phase in range(rules.period):
            at = waypoint(rules, piece, phase)
            x, z = piece.x + at.dx, piece.z + at.dz
            if at.present and inside(layout, x, z):
                head = layout.first_visit[z, x]
                if head == NONE or layout.visits[head].piece != number:
                    layout.visits[used].piece = number
                    layout.visits[used].next = head
                    layout.first_visit[z, x] = used
                    used += 1


@kernel
def index_by_phase(
    rules: Rules, layout: Layout, first_visit: np.ndarray, visits: np.ndarray
) -> None:
    """Write a layout's visits for each phase, with only the pieces that a step then can meet.

    The chains are shorter, and so quicker. Each keeps one piece, to show that movers cross it.
    """
    for phase, z, x in np.ndindex(first_visit.shape):
        head = visit = layout.first_visit[z, x]
        first_visit[phase, z, x] = last = head
        while visit != NONE:
            piece = layout.pieces[layout.visits[visit].piece]
            here = is_in_column(rules, piece, phase, x, z)
            if visit == head or here or is_in_column(rules, piece, phase + 1, x, z):
                visits[phase, last].next = visit
                last = visit
                visits[phase, visit].piece, visits[phase, visit].next = (
                    layout.visits[visit].piece,
                    NONE,
                )
            visit = layout.visits[visit].next
