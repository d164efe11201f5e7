"""What block is where, at a given phase of the movers."""

import numpy as np

from parqour._util.compiled import Record, inlined, kernel
from parqour._util.prefetching import prefetch
from parqour.worlds.course.rules.state import AIR, BARE, GLASS, NONE, SEVERAL, Layout, Rules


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
def shape_at(rules: Rules, layout: Layout, phase: int, x: int, z: int) -> int:
    """Return the number of what movers fill of a column inside the course."""
    if len(layout.pieces) == 0:
        return BARE
    row = rules.cover_rows[np.uint64(phase), np.uint64(z)]  # Unsigned, so that none is wrapped.
    return np.int64(layout.cover[np.uint64(row + x)])  # type: ignore[return-value]


@inlined
def fetch_rows(rules: Rules, layout: Layout, phase: int, first: int, rows: int) -> None:
    """Have the processor fetch what some rows hold, at a phase and the two after it."""
    length, width = layout.ground.shape
    for z in range(max(0, first), min(length, first + rows)):
        prefetch(layout.ground, z * width, width)
        if len(layout.pieces) and rules.cover_rows[0, z]:
            prefetch(layout.first_visit, z * width, width)
            prefetch(layout.cover, rules.cover_rows[phase, z], 3 * width)


@inlined
def piece_at(rules: Rules, layout: Layout, phase: int, x: int, y: int, z: int) -> int:
    """Return the piece that fills a cell inside the course, or NONE. Of two, the later wins."""
    shape = rules.shapes[np.uint64(shape_at(rules, layout, phase, x, z))]
    visit = layout.first_visit[z, x] if shape.low <= y < shape.high else NONE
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
    shape = rules.shapes[np.uint64(shape_at(rules, layout, phase, x, z))]
    kind = layout.ground[np.uint64(z), np.uint64(x)]
    still = np.int64(rules.palette[kind, np.uint64(y)])
    if shape.block == NONE:
        piece = piece_at(rules, layout, phase, x, y, z)
        return still if piece == NONE else np.int64(layout.pieces[piece].block)  # type: ignore[return-value]
    return np.int64(shape.block) if shape.low <= y < shape.high else still  # type: ignore[return-value]


@kernel
def index_pieces(rules: Rules, layout: Layout) -> None:
    """Write a layout's cover, and chain each piece to every column that its track crosses."""
    if len(layout.pieces) == 0:
        return
    layout.first_visit[:], layout.cover[:] = NONE, BARE
    used, width = 0, layout.ground.shape[1]
    for number in range(len(layout.pieces)):
        piece, level, shape = layout.pieces[number], NONE, BARE
        for phase in range(rules.period if piece.height else 0):
            at = waypoint(rules, piece, phase)
            x, z = piece.x + at.dx, piece.z + at.dz
            if not (at.present and inside(layout, x, z)):
                continue
            row = rules.cover_rows[phase, z]
            if row != rules.cover_rows[0, z] + phase * width:
                continue  # This row has begun to repeat.
            if level != piece.y + at.dy:
                level = piece.y + at.dy
                shape = _shape_of(rules, piece.block, level, level + piece.height)
            layout.cover[row + x] = SEVERAL if layout.cover[row + x] else shape
            head = layout.first_visit[z, x]
            if head == NONE or layout.visits[head].piece != number:
                layout.visits[used].piece = number
                layout.visits[used].next = head
                layout.first_visit[z, x] = used
                used += 1


@inlined
def _shape_of(rules: Rules, block: int, low: int, high: int) -> int:
    for number in range(len(rules.shapes)):
        shape = rules.shapes[number]
        if shape.block == block and shape.low == low and shape.high == high:
            return number
    return SEVERAL
