"""From a course's model to the arrays that the engine reads."""

import math
from collections.abc import Sequence

import numpy as np

from parqour.errors import InputError
from parqour.sim.layouts.canvas import Stock
from parqour.sim.layouts.limits import MAX_PERIOD
from parqour.sim.state import (
    ABOVE,
    ACTION,
    BLOCK,
    BUMP,
    CHECKPOINT,
    COMMAND,
    CONTACT,
    WAYPOINT,
    Rules,
)
from parqour.worlds.course import COMMANDS
from parqour.worlds.schema import TERMINATIONS

_TOUCH = {"contact": CONTACT, "bump": BUMP, "above": ABOVE}


def compile_rules(stock: Stock, last_rows: Sequence[int], start: tuple[int, int]) -> Rules:
    """Return the rules of a course whose sections end on `last_rows`."""
    course = stock.course
    palette = np.zeros((len(stock.columns), stock.height), np.uint8)
    for column, number in stock.columns.items():
        palette[number, : len(column)] = [stock.block(name) for name in column]
    blocks = [
        (block.reward, TERMINATIONS[block.ends], block.solid, _TOUCH[block.touch])
        for block in course.all_blocks.values()
    ]
    actions: list[tuple[float, int, int]] = []
    commands: list[tuple[int, int, int]] = []
    for name in course.actions:
        actions.append((course.reward_of(name), len(commands), len(course.commands_of(name))))
        commands += [COMMANDS[command] for command in course.commands_of(name)]
    checkpoints = [
        (section.checkpoint, row)
        for section, row in zip(course.section, last_rows, strict=True)
        if section.checkpoint is not None
    ]
    tracks = _compile_tracks(stock)
    return Rules(
        palette,
        np.array(blocks, BLOCK),
        np.array(actions, ACTION),
        np.array(commands, COMMAND),
        np.array(checkpoints, CHECKPOINT),
        tracks,
        np.array(course.race.rewards, float),
        course.race.qualify or 0,
        tracks.shape[1] // 2,
        float(course.command_reward),
        float(course.fall_reward),
        *start,
    )


def _compile_tracks(stock: Stock) -> np.ndarray:
    periods = sorted({len(track) for track in stock.tracks})
    period = math.lcm(*periods)
    if period > MAX_PERIOD:
        raise InputError(
            f"movers with periods {', '.join(map(str, periods))} repeat together only every "
            f"{period:,} steps; the limit is {MAX_PERIOD}. Choose periods that divide one another."
        )
    tracks = np.zeros((len(stock.tracks), 2 * period), WAYPOINT)
    for track, number in stock.tracks.items():
        tracks[number] = np.resize(np.array(list(track), WAYPOINT), 2 * period)
    return tracks
