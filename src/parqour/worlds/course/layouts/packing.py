"""From a course's model to the arrays that the engine reads."""

import math
from collections.abc import Sequence

import numpy as np

from parqour.errors import InputError
from parqour.mdp.terminations import TERMINATIONS
from parqour.worlds.course.blocks import COMPASS, UNKNOWN, Block
from parqour.worlds.course.layouts.canvas import Canvas, Hand, Hidden, Stock
from parqour.worlds.course.layouts.limits import MAX_HEIGHT, MAX_PERIOD
from parqour.worlds.course.rules.state import (
    ABOVE,
    ACTION,
    AIR,
    BLOCK,
    BUMP,
    COLUMN,
    COMMAND,
    CONTACT,
    NONE,
    PER_CELL,
    PER_GROUP,
    PER_SECTION,
    SHAPE,
    WAYPOINT,
    Changes,
    Checkpoints,
    Rules,
)
from parqour.worlds.course.schema import Course

MOST_SHAPES = 24  # Each takes a table in the view. Any more count as SEVERAL.
_TOUCH = {"contact": CONTACT, "bump": BUMP, "above": ABOVE}
_PER = {"cell": PER_CELL, "group": PER_GROUP, "section": PER_SECTION}


def compile_rules(
    plans: Sequence[Canvas], checkpoints: Checkpoints, start: tuple[int, int]
) -> Rules:
    course = (stock := plans[0].stock).course
    palette = np.zeros((len(stock.columns), stock.height), np.uint8)
    for column, number in stock.columns.items():
        palette[number, : len(column)] = [stock.block(name) for name in column]
    used = [course.all_blocks[name] for name in stock.used_blocks]
    tracks, changes, count = _compile_tracks(stock), _compile_changes(stock), len(course.actions)
    blocks = np.array([*map(_compile_block, course.all_blocks.values())], BLOCK)
    if len(changes.options):
        blocks["unknown"][stock.block(UNKNOWN)] = True
    stumbles = [1 - course.stumble] + [course.stumble / count] * count if course.stumble else []
    return Rules(
        palette,
        blocks,
        *compile_actions(course, course.actions),
        checkpoints,
        tracks,
        _compile_shapes(stock),
        _cover_rows(plans, tracks.shape[1] // 2),
        np.array(course.race.rewards, float),
        course.race.qualify or 0,
        tracks.shape[1] // 2,
        float(course.command_reward),
        float(course.fall_reward),
        *start,
        changes,
        np.array(stumbles, float),
        belts=any(block.belt for block in used),
        glides=any(block.slippery or block.bounce for block in used),
        changing=bool(changes.columns["changes"].any()),
        has_chance=bool(course.stumble or len(changes.options)),
    )


def _compile_changes(stock: Stock) -> Changes:
    worn = np.array(
        [[stock.columns[stock.worn(one, y)] for y in range(stock.height)] for one in stock.columns],
        np.uint16,
    )
    columns, options, weights, forms = [], list[int](), list[float](), list[int]()
    for column, kind in stock.columns.items():
        hand = column.hand if isinstance(column, Hidden) else Hand((), (), (), "cell", False)
        own = list(hand.options or [kind])
        for form in own:  # The list grows as it is read.
            own += sorted(set(worn[form].tolist()).difference(own))
        sharing = own != [kind], hand.deal, _PER[hand.per]
        columns.append((*sharing, len(options), len(hand.options), len(forms), len(own)))
        options, weights, forms = [*options, *hand.options], [*weights, *hand.weights], forms + own
    return Changes(
        np.array(columns, COLUMN),
        worn,
        np.array(options, np.uint16),
        np.array(weights, float),
        np.array(forms, np.uint16),
        np.ones(max(column[-1] for column in columns)),
    )


def compile_actions(course: Course, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return ACTION [names], and the COMMAND array that they are slices of."""
    actions: list[tuple[float, int, int]] = []
    commands: list[tuple[int, int, int]] = []
    for name in names:
        actions.append((course.reward_of(name), len(commands), len(course.moves_of(name))))
        commands += course.moves_of(name)
    return np.array(actions, ACTION), np.array(commands, COMMAND)


def _compile_block(block: Block) -> tuple[float, ...]:
    rule = (block.reward, TERMINATIONS[block.ends], block.solid, _TOUCH[block.touch])
    part = (*(COMPASS[block.belt] if block.belt else (0, 0)), block.slippery, block.bounce)
    return *rule, *part, block.becomes is not None, False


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


def _compile_shapes(stock: Stock) -> np.ndarray:
    return np.array([(AIR, 0, 0), (NONE, 0, MAX_HEIGHT), *stock.shapes][:MOST_SHAPES], SHAPE)


def _cover_rows(plans: Sequence[Canvas], period: int) -> np.ndarray:
    *first_rows, length = np.cumsum([0, *(plan.ground.shape[1] for plan in plans)])
    cycles = np.zeros(length, np.int64)
    for plan, first_row in zip(plans, first_rows, strict=True):
        for homes, tracks in plan.homes:
            souths = [*{stop.south for track in tracks for stop in track}]
            by_chance = np.ndim(homes) > 1
            rows = np.arange(length) if by_chance else first_row + np.add.outer(homes, souths)
            rows = rows[(rows >= 0) & (rows < length)]
            cycles[rows] = np.lcm(np.maximum(cycles[rows], 1), math.lcm(*map(len, tracks)))
    begins = (1 + np.cumsum(cycles) - cycles) * (cycles > 0)
    return plans[0].width * (begins + np.arange(period)[:, None] % np.maximum(cycles, 1))
