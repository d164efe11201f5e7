"""What a course's rules prove about the least cost, and the fewest steps, of getting south."""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from parqour._util.arrays import Bools, Floats, Ints
from parqour.mdp.terminations import FAIL, GOAL, RUNNING
from parqour.mdp.value_iteration import HASTE
from parqour.worlds.course.layouts.factory import Factory
from parqour.worlds.course.optimism import optimistic_values, still_to_gain, still_to_pay
from parqour.worlds.course.rules.batch import Batch
from parqour.worlds.course.rules.gliding import CLEARANCE
from parqour.worlds.course.rules.state import Rules


class Bounds(NamedTuple):
    """No step of any of a batch's layouts beats these."""

    values: Floats  # [stages, rows]: the most that an episode can yet collect
    steps: Floats  # [stages, rows]: the fewest steps to a goal
    if_cut_off: float  # The most that an episode collects if it does not end in time.


class Efforts(NamedTuple):
    """One entry for each way that an action can go. A fall or an ending drops its last commands."""

    cost: Floats
    south: Ints
    reach: int  # The most rows that any action crosses, either way.
    climb: int  # The most levels that any action rises.


class Rows(NamedTuple):
    """What each row of a course holds, in any of some layouts and at any phase."""

    blocks: Bools  # [rows, kinds of block]
    surfaces: Bools  # [rows, levels]: where a runner's feet could rest
    # [rows, kinds of block]: the lowest top of any piece that moves south from there, or infinity
    southward: Floats


def can_be_bounded(factory: Factory) -> bool:
    """Whether it has no chance, change or discount, and only checkpoints and endings pay.

    The search charges each step HASTE to break ties, which must be as nothing beside any reward.
    """
    rules, costs = factory.rules, _efforts(factory.rules).cost
    stated = (costs, rules.blocks["reward"], rules.checkpoints.each["reward"], rules.place_rewards)
    sizes = abs(np.concatenate([*stated, [rules.fall_reward]]))
    if sizes[sizes > 0].min(initial=np.inf) < 1e5 * HASTE:
        return False
    gains = rules.blocks["reward"][rules.blocks["termination"] == RUNNING].max() > 0
    gains |= rules.fall_reward > 0 or costs.min() < 0
    return factory.is_plain and factory.course.gamma == 1 and not gains


def bounds_of(batch: Batch) -> Bounds:
    """A runner gains rows by its commands, and also for nothing, if something moves it."""
    rules, efforts, rows = batch.rules, _efforts(batch.rules), _rows_of(batch)
    blocks, tracks = rules.blocks, rules.tracks
    stride = int(abs(np.diff(tracks["dz"])).max(initial=0))  # Of a mover, in one step.
    reach = efforts.reach + 2 * stride + rules.belts
    throw = int((rows.blocks * blocks["bounce"]).max())

    def near(values: Any, distance: int = reach) -> np.ndarray:
        return _most_within(values, distance)

    climb = efforts.climb + 2 * abs(np.diff(tracks["dy"])).max(initial=0) + CLEARANCE * bool(throw)
    highest = _highest_footing(rules, rows.surfaces, reach + throw, climb)
    carried = (rows.southward.min(axis=1) <= highest) * stride
    belted = (rows.blocks & (blocks["belt_z"] > 0)).any(axis=1)
    pushes = np.isfinite(rows.southward)
    glides = near(
        (rows.blocks & (blocks["slippery"] | (blocks["bounce"] > 0))).any(axis=1), reach + throw
    )
    goals = (rows.blocks & (blocks["termination"] == GOAL)).any(axis=1)
    counted = ~glides & (np.arange(len(goals)) <= goals.argmax())

    def least_for_a_row(costs: Floats, free: Ints) -> Floats:
        gained = efforts.south + free[:, None]
        each = np.where(gained > 0, costs / np.maximum(gained, 1), np.inf).min(axis=1)
        return np.where(counted & np.isfinite(each), each, 0)

    # A push is not free if the block that does it costs as much as the rows that it gives.
    dearest = (efforts.cost / np.maximum(efforts.south, 1)).max() * stride
    cheap_pushes = (pushes & (blocks["reward"] > -dearest)).any(axis=1) * stride
    moved = near(carried) + near(belted)
    row_costs = least_for_a_row(efforts.cost, moved + near(cheap_pushes))
    row_steps = least_for_a_row(np.ones(1), moved + near(pushes.any(axis=1) * stride))

    gains = blocks["reward"].clip(0)
    finish = gains.sum() + rules.place_rewards[:1].clip(0).sum()
    failure = gains[blocks["termination"] == FAIL].sum()
    to_gain = still_to_gain(rules.checkpoints)
    to_pay = still_to_pay(rules.checkpoints, rules.start_z, row_costs)
    return Bounds(
        optimistic_values(to_gain, to_pay, finish, failure),
        still_to_pay(rules.checkpoints, rules.start_z, row_steps),
        to_gain[0] - batch.factory.time_limit * efforts.cost.min(),
    )


def _efforts(rules: Rules) -> Efforts:
    own = [rules.commands[first : first + count] for _, first, count in rules.actions.tolist()]
    costs = [
        -reward - rules.command_reward * np.arange(1, len(commands) + 1)
        for reward, commands in zip(rules.actions["reward"], own, strict=True)
    ]
    return Efforts(
        np.concatenate(costs),
        np.concatenate([(commands["dz"] > 0).cumsum() for commands in own]),
        max(int(np.count_nonzero(commands["dz"])) for commands in own),
        max(int(np.count_nonzero(commands["dy"])) for commands in own),
    )


def _rows_of(batch: Batch) -> Rows:
    rules, ground, pieces = batch.rules, batch.layouts.ground, batch.layouts.pieces
    length, solid = ground.shape[1], rules.blocks["solid"]
    kinds = np.zeros((length, len(rules.palette)), bool)
    kinds[np.arange(length)[:, None], ground] = True
    blocks = kinds @ (rules.palette[..., None] == np.arange(len(solid))).any(axis=1)
    footing = solid[rules.palette]
    footing[:, :-1] &= ~footing[:, 1:]
    surfaces = np.pad(kinds @ footing, ((0, 0), (1, 0)))
    southward = np.full(blocks.shape, np.inf)

    fields = [pieces[name][pieces["height"] > 0] for name in ("z", "y", "height", "block", "track")]
    sizes = [int(field.max(initial=0)) + 1 for field in fields]
    distinct = np.unique(np.ravel_multi_index(fields, sizes))
    z, y, height, block, track = (one[:, None] for one in np.unravel_index(distinct, sizes))
    now, then = (rules.tracks[track, np.arange(rules.period) + ahead] for ahead in (0, 1))
    at, top = (z + now["dz"]).clip(0, length - 1), y + now["dy"] + height
    blocks[at, block], surfaces[at, top.clip(0, surfaces.shape[1] - 1)] = True, True
    np.minimum.at(southward, (at, block), np.where(then["dz"] > now["dz"], top, np.inf))
    return Rows(blocks, surfaces, southward)


def _highest_footing(rules: Rules, surfaces: Bools, reach: int, climb: int) -> Ints:
    """Return [rows]: a level above which no runner ever stands there."""
    levels = surfaces * np.arange(surfaces.shape[1])
    placed = np.isin(np.arange(len(levels)), [rules.start_z, *rules.checkpoints.cells[:, 1]])
    highest = np.maximum(levels.max(axis=1) * placed, 1)
    while True:
        within = levels <= _most_within(highest, reach)[:, None] + climb
        if np.array_equal(raised := np.maximum(highest, (levels * within).max(axis=1)), highest):
            return highest
        highest = raised


def _most_within(values: np.ndarray, distance: int) -> np.ndarray:
    return sliding_window_view(np.pad(values, distance), 2 * distance + 1).max(axis=1)
