"""How runners get in one another's way. Priority is drawn each step, so no number is favoured."""

import numpy as np

from parqour._util.compiled import Record, inlined, kernel
from parqour._util.rng import roll
from parqour.mdp.terminations import RUNNING
from parqour.worlds.course.rules.state import RIVAL


@inlined
def draw_priorities(runners: np.ndarray, random: np.ndarray) -> None:
    """Shuffle the order in which runners win a contest."""
    for turn in range(len(runners)):
        other = int(roll(random) * (turn + 1))
        runners[turn].by_priority = runners[other].by_priority
        runners[other].by_priority = turn


@inlined
def drawn(runners: np.ndarray, turn: int) -> Record:
    return runners[runners[turn].by_priority]


@inlined
def note_origin(runner: Record) -> None:
    runner.from_x, runner.from_y, runner.from_z = runner.x, runner.y, runner.z


@inlined
def has_moved(runner: Record) -> bool:
    return runner.x != runner.from_x or runner.z != runner.from_z


@kernel
def give_way(runners: np.ndarray) -> None:
    """Send back each runner whose new cell is held by one who stays, or taken by higher priority.

    All have moved at once, so a queue advances together and two who swap cells both get through.
    """
    settled = False
    while not settled:
        settled = True
        for turn in range(len(runners)):
            runner = drawn(runners, turn)
            for other_turn in range(len(runners) if has_moved(runner) else 0):
                other = drawn(runners, other_turn)
                same_cell = (other.x == runner.x) & (other.z == runner.z)
                if (
                    same_cell
                    and other.termination == RUNNING
                    and (other_turn < turn or not has_moved(other))
                ):
                    runner.x, runner.y, runner.z = runner.from_x, runner.from_y, runner.from_z
                    runner.bumped |= 1 << RIVAL
                    settled = False
                    break


@inlined
def is_free(runners: np.ndarray, x: int, z: int) -> bool:
    for number in range(len(runners)):
        other = runners[number]
        if other.x == x and other.z == z and other.termination == RUNNING:
            return False
    return True
