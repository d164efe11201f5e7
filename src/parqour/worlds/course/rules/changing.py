"""Cells that change in an episode: hidden ones that are revealed, and blocks that become others."""

from parqour._util.compiled import inlined, kernel
from parqour.worlds.course.rules.chance import choose, is_wild
from parqour.worlds.course.rules.state import BUMP, PER_GROUP, PER_SECTION, Layout, Rules
from parqour.worlds.course.rules.voxels import block_at, inside

_SPREADING = 2**16 - 1  # No kind of column has this number.


@kernel
def index_changes(rules: Rules, layout: Layout) -> None:
    """Begin an episode on a layout's ground. The start never changes, as a fall may lead there."""
    if rules.changing:
        for z in range(layout.ground.shape[0]):
            for x in range(layout.ground.shape[1]):
                layout.mutable[z, x] = rules.changes.columns[layout.ground[z, x]].changes
        layout.mutable[rules.start_z, rules.start_x] = False
        layout.dealt[:] = 0


@inlined
def may_change(rules: Rules, layout: Layout, x: int, z: int) -> bool:
    return rules.changing and inside(layout, x, z) and layout.mutable[z, x]


@kernel
def reveal(rules: Rules, layout: Layout, x: int, z: int) -> None:
    """Draw what a cell is, if it is hidden. Until now nothing has held the answer."""
    changes, kind = rules.changes, layout.ground[z, x]
    column = changes.columns[kind]
    if is_wild(layout):
        _take_any_form(rules, layout, x, z)
    elif column.options:
        hand = slice(column.first, column.first + column.options)
        choice = column.first + choose(layout, changes.weights[hand], layout.dealt[hand])
        layout.dealt[choice] += column.deal
        layout.ground[z, x] = _SPREADING
        _spread(layout, kind, column.per, changes.options[choice], x, z)


@inlined
def _spread(layout: Layout, hidden: int, per: int, shown: int, x: int, z: int) -> None:
    """Show the marked cell, and every other of its `hidden` kind that shares its draw."""
    ground, (length, width) = layout.ground, layout.ground.shape
    north, south, west, east, grown = z, z, x, x, per == PER_GROUP
    if per == PER_SECTION:
        north, south, west, east = 0, length - 1, 0, width - 1
    while grown:
        grown = False
        for row in range(max(0, north - 1), min(length, south + 2)):
            for cell in range(max(0, west - 1), min(width, east + 2)):
                if ground[row, cell] == hidden and (
                    ground[max(0, row - 1), cell] == _SPREADING
                    or ground[min(length - 1, row + 1), cell] == _SPREADING
                    or ground[row, max(0, cell - 1)] == _SPREADING
                    or ground[row, min(width - 1, cell + 1)] == _SPREADING
                ):
                    ground[row, cell], grown = _SPREADING, True
                    north, south = min(north, row), max(south, row)
                    west, east = min(west, cell), max(east, cell)
    for row in range(north, south + 1):
        for cell in range(west, east + 1):
            kind = ground[row, cell]
            if kind == _SPREADING or (per == PER_SECTION and kind == hidden):
                ground[row, cell] = shown


@inlined
def _take_any_form(rules: Rules, layout: Layout, x: int, z: int) -> None:
    script, changes, kind = layout.script, rules.changes, layout.ground[z, x]
    for number in range(1, script[0].made + 1):
        if script[number].x == x and script[number].z == z:
            return
    if script[0].made + 1 == len(script):
        script[0].overflowed = True
        return
    column = changes.columns[kind]
    choice = choose(layout, changes.even[: column.forms], layout.dealt[:0])
    layout.ground[z, x] = changes.forms[column.first_form + choice]
    draw = script[script[0].made]
    draw.x, draw.z, draw.kind = x, z, kind


@inlined
def wear(rules: Rules, layout: Layout, phase: int, x: int, y: int, z: int) -> None:
    """Turn a still block into what it becomes, if anything. A mover in its place shields it."""
    if 0 <= y < rules.palette.shape[1] and not (is_wild(layout) and layout.script[0].overflowed):
        kind = layout.ground[z, x]
        if block_at(rules, layout, phase, x, y, z) == rules.palette[kind, y]:
            layout.ground[z, x] = rules.changes.worn[kind, y]


@kernel
def leave(rules: Rules, layout: Layout, phase: int, x: int, y: int, z: int) -> None:
    """Change the block that was under the feet of a runner who has left (x, y, z)."""
    footing = rules.blocks[block_at(rules, layout, phase, x, y - 1, z)]
    if footing.solid and footing.touch != BUMP:
        wear(rules, layout, phase, x, y - 1, z)
