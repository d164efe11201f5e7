"""The right env for a world."""

from typing import Any

from parqour.catalog import World, WorldLike, has_table, load, table_of
from parqour.envs.base import BatchEnv, SingleEnv, Slots
from parqour.envs.course import CourseSlots
from parqour.envs.foreign import ForeignSlots
from parqour.envs.table import TableSlots
from parqour.errors import InputError
from parqour.worlds.course import Course
from parqour.worlds.grid import Grid
from parqour.worlds.gym import GymWorld


def make_env(
    world: WorldLike | None = None, render_mode: str | None = None, **options: Any
) -> SingleEnv:
    return SingleEnv(make_slots(world, 1, render_mode, **options), render_mode)


def make_vector_env(
    world: WorldLike | None = None,
    num_envs: int = 1,
    render_mode: str | None = None,
    max_episode_steps: int | None = None,
    **options: Any,
) -> BatchEnv:
    slots = make_slots(world, num_envs, render_mode, **options)
    slots.time_limit = max_episode_steps or slots.time_limit
    return BatchEnv(slots, render_mode)


def make_slots(
    world: WorldLike | None,
    count: int,
    render_mode: str | None = None,
    observation: str | None = None,
    **options: Any,
) -> Slots:
    if world is None:
        raise InputError('name the world, as in make("parqour/World-v0", world="my.toml").')
    if render_mode not in (None, "rgb_array"):
        raise InputError(f'render_mode: only "rgb_array" is offered, not {render_mode!r}.')
    loaded: World = load(world, {"observation": observation} if observation else None)
    if isinstance(loaded, Course):
        return CourseSlots(loaded, count, **options)
    if isinstance(loaded, GymWorld) and not has_table(loaded):
        return ForeignSlots(loaded, count, **options)
    grid = loaded if isinstance(loaded, Grid) else None
    return TableSlots(table_of(loaded), count, grid, **options)


# `gymnasium.make` looks here for the render modes before it calls the function.
make_env.metadata = SingleEnv.metadata  # type: ignore[attr-defined]
