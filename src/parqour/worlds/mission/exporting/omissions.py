"""What of a course a Malmo mission cannot express."""

from collections.abc import Iterator

import numpy as np

from parqour.worlds.course.layouts.factory import Factory
from parqour.worlds.course.schema import Course
from parqour.worlds.mission.reading.materials import DYES


def omissions(
    factory: Factory, names: list[str], spins: np.ndarray, blinks: np.ndarray, columns: np.ndarray
) -> list[str]:
    """`names` are the blocks used, `spins` and `blinks` are [pieces], `columns` is [z, x, y]."""
    course, checkpoints = factory.course, len(factory.rules.checkpoints.each)
    return [
        *_of_movers(spins, blinks),
        *_of_parts(factory, names),
        *_of_blocks(course, names, columns),
        *_of_chance_and_change(factory, names),
        *_of_rules(course, checkpoints),
    ]


def _of_chance_and_change(factory: Factory, names: list[str]) -> Iterator[str]:
    if factory.course.stumble:
        yield "The runner does not stumble: every command is obeyed."
    if len(factory.rules.changes.options):
        yield "Hidden cells are drawn once, and show what they are from the start."
    if any(factory.course.all_blocks[name].becomes for name in names):
        yield "No block becomes another: coins stay, doors do not break, and tiles do not crumble."


def _of_parts(factory: Factory, names: list[str]) -> Iterator[str]:
    blocks = [factory.course.all_blocks[name] for name in names]
    if any(block.belt for block in blocks):
        yield "Belts are plain blocks: they do not carry the runner."
    if any(block.slippery for block in blocks):
        yield "Ice does not make the runner slide: a discrete move is always one cell."
    if any(block.bounce for block in blocks):
        yield "Bounce pads are plain blocks: they do not throw the runner."
    if factory.rules.tracks["dy"].any():
        yield "Lifts go up and down, but do not raise their rider."
    if factory.course.checkpoint_cells:
        yield "Checkpoint cells are rewarded in any order, and only where they are plain floor."


def _of_movers(spins: np.ndarray, blinks: np.ndarray) -> Iterator[str]:
    if spins.any():
        yield "Spinning bars are left out: an animation cannot turn or push."
    if blinks.any():
        yield "Vanishing movers stay for good, where they are drawn."
    if not (spins | blinks).all():
        yield "Sliding movers neither carry nor push the runner, and they leave air behind them."


def _of_blocks(course: Course, names: list[str], columns: np.ndarray) -> Iterator[str]:
    if "water" in names:
        yield (
            "Water does not bear the runner, and costs by time and not by command. "
            "Level moves hop up one block, so that the runner can climb out."
        )
    if (columns[..., 0] == 0).any():
        yield "A fall is fatal; it does not return the runner to a checkpoint."
    if any(
        block.touch == "bump" and block.reward
        for block in map(course.all_blocks.__getitem__, names)
    ):
        yield "Blocks that cost only when they are bumped, such as hurdles, cost nothing."


def _of_rules(course: Course, checkpoints: int) -> Iterator[str]:
    actions = [course.commands_of(action) for action in course.actions]
    if checkpoints:
        yield "A checkpoint is rewarded on touching its line of wool, and not on passing over it."
    if checkpoints > len(DYES):
        yield f"Only the first {len(DYES)} checkpoints have a reward."
    if course.jumps:
        yield "A finish counts on touch, and not at any height above it."
    if max(map(len, actions)) > 1:
        yield "An action is sent as its commands, back to back, and touches only its last cell."
    if any("wait" in commands for commands in actions):
        yield "Waiting is no command, and so is free."
    if course.race.rewards or any(map(course.reward_of, course.actions)):
        yield "Rewards for actions and for places in a race are left out."
    if course.gamma < 1:
        yield "Malmo has no discount."
