"""All that changes as a mission is played, in the forms that compiled code takes."""

from typing import NamedTuple

import numpy as np

from parqour._util.compiled import Record, expanded

HALF_WIDTH, TALL, EYE = 0.3, 1.8, 1.62
FULL_HEALTH = 20.0
SLOTS, STACK = 41, 64  # Of the inventory, the first nine of which are the hotbar.
MOST_CODES, MOST_BOXES = 8, 512
# What can be held down, or held at a value.
CONTROLS = ["move", "strafe", "turn", "pitch", "jump", "crouch", "sprint", "attack", "use"]
CONTROLS += ["forward", "back", "left", "right"]
MOVE, STRAFE, TURN, PITCH, JUMP, CROUCH, SPRINT, ATTACK, USE, FORWARD, BACK, LEFT, RIGHT = range(13)

BODY = np.dtype(
    # The middle of the feet; the velocity, in blocks a tick; the heading, in degrees.
    [(name, "f8") for name in ("x", "y", "z", "vx", "vy", "vz", "yaw", "pitch")]
    + [(name, "f8") for name in ("fallen", "health", "walked", "pace", "dug")]
    # Since the step began, on dimension 0: rewards that can come again, and those for a deed.
    + [(name, "f8") for name in ("repeatable", "worth")]
    + [("held", "f8", (len(CONTROLS),)), ("codes", "i4", (MOST_CODES,)), ("digging", "i4", (3,))]
    + [(name, "i4") for name in ("tick", "bumps", "ramp", "subgoal", "in_hand")]
    + [(name, "i4") for name in ("jump_wait", "dig_wait", "use_wait")]
    + [(name, "i4") for name in ("code_count", "change_count", "claim_count")]
    + [(name, "?") for name in ("grounded", "blocked", "webbed", "sprinting", "ended")]
    + [("beaten", "?")],  # Whether it ended by death, the clock, a quota or giving up.
    align=True,
)
CLAIM = np.dtype([("id", "i8"), ("amount", "f8")])  # A reward that is given once.


class MissionState(NamedTuple):
    """Each array has a row for each episode."""

    bodies: np.ndarray  # BODY
    changes: np.ndarray  # CHANGE [room]
    claims: np.ndarray  # CLAIM [room]
    taken: np.ndarray  # bool [items]
    spent: np.ndarray  # int32 [quotas]
    ready_at: np.ndarray  # int32 [touch rules]: when each oncePerTimeSpan can next fire
    inventory: np.ndarray  # int16 [SLOTS, 2]: a kind, and how many
    rewards: np.ndarray  # float64 [dimensions], since the step began; NaN where there were none


class PlayerState(NamedTuple):
    """One row of a State, with working room."""

    body: Record
    changes: np.ndarray
    claims: np.ndarray
    taken: np.ndarray
    spent: np.ndarray
    ready_at: np.ndarray
    inventory: np.ndarray
    rewards: np.ndarray
    boxes: np.ndarray  # float64 [MOST_BOXES, 6]


@expanded
def player_in(state: MissionState, slot: int, boxes: np.ndarray) -> PlayerState:
    return PlayerState(
        state.bodies[slot],
        state.changes[slot],
        state.claims[slot],
        state.taken[slot],
        state.spent[slot],
        state.ready_at[slot],
        state.inventory[slot],
        state.rewards[slot],
        boxes,
    )


def room_for_boxes() -> np.ndarray:
    return np.empty((MOST_BOXES, 6))


def with_room(state: MissionState) -> MissionState:
    """Return the state, with more room for changes and claims if any episode is running short."""
    for name, count in (("changes", "change_count"), ("claims", "claim_count")):
        if 2 * state.bodies[count].max() > (array := getattr(state, name)).shape[1]:
            state = state._replace(**{name: np.hstack([array, array])})
    return state
