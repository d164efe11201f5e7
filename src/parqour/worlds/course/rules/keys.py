"""A lone runner's whole state as one integer, for searching a layout and making its MDP."""

import numpy as np

from parqour._util.compiled import Record, inlined
from parqour.mdp.terminations import RUNNING
from parqour.worlds.course.rules.state import Layout, Rules


def key_count(rules: Rules, length: int, width: int) -> int:
    levels = rules.palette.shape[1] + 1
    return len(rules.checkpoints.latest) * levels * length * width * rules.period


def unpack(rules: Rules, length: int, width: int, keys: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the stage, the level, the row, the column and the phase of each key."""
    sizes = (len(rules.checkpoints.latest), rules.palette.shape[1] + 1, length, width, rules.period)
    return np.unravel_index(keys, sizes)


@inlined
def to_key(rules: Rules, layout: Layout, phase: int, runner: Record) -> int:
    length, width = layout.ground.shape
    key = runner.checkpoints * (rules.palette.shape[1] + 1) + runner.y
    return ((key * length + runner.z) * width + runner.x) * rules.period + phase


@inlined
def from_key(rules: Rules, layout: Layout, key: int, runner: Record) -> int:
    """Write the state that `key` stands for into `runner`, and return its phase."""
    length, width = layout.ground.shape
    key, phase = divmod(key, rules.period)
    key, x = divmod(key, width)
    key, z = divmod(key, length)
    checkpoints, y = divmod(key, rules.palette.shape[1] + 1)
    move_to(runner, x, y, z, checkpoints)
    return phase


@inlined
def move_to(runner: Record, x: int, y: int, z: int, checkpoints: int) -> None:
    """Put a lone runner into a state from which its episode goes on."""
    runner.x, runner.y, runner.z, runner.checkpoints = x, y, z, checkpoints
    runner.termination, runner.place = RUNNING, 0
