"""An accepted command, as compiled code takes it."""

from enum import IntEnum

import numpy as np


class Op(IntEnum):
    """What to do, and what an order's first values then are."""

    NOTHING = 0
    WALK = 1  # Cells east and south.
    STEP = 2  # 1 or -1, and quarter turns to the right of the way faced.
    TURN = 3  # Quarter turns.
    LOOK = 4  # Eighths of a turn down.
    MOUSE = 5  # Right and up.
    HOLD = 6  # One of the CONTROLS, and its value.
    TELEPORT = 7  # x, y, z, yaw and pitch.
    QUIT = 8  # A code.
    KILL = 9
    ATTACK = 10
    USE = 11
    SELECT = 12  # A slot of the hotbar.
    DISCARD = 13
    SWAP = 14  # Two slots.
    COMBINE = 15  # The slot to fill, and the one to take from.


ORDER = np.dtype(
    [("values", "f8", (5,)), ("reward", "f8")]
    # Bits for the quotas that it uses and the values that are relative; its reward's column, or -1.
    + [(name, "i8") for name in ("op", "quotas", "relative", "column")]
    # Whether a teleport changes the position, and whether it stops short of a solid block.
    + [(name, "?") for name in ("jumps", "auto_jump", "auto_fall", "moves", "careful")],
    align=True,
)
