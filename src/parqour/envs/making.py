"""The right env for a world."""

from typing import Any

from gymnasium import Env
from gymnasium.vector import VectorEnv

from parqour.catalog import WorldLike, load, table_of
from parqour.envs.course import CourseEnv, CourseVectorEnv
from parqour.envs.table import TableEnv, TableVectorEnv
from parqour.worlds.course import Course


def make_env(world: WorldLike, **options: Any) -> Env:
    world = load(world)
    if isinstance(world, Course):
        return CourseEnv(world, **options)
    return TableEnv(table_of(world), **options)


def make_vector_env(
    world: WorldLike, num_envs: int = 1, max_episode_steps: int | None = None, **options: Any
) -> VectorEnv:
    world = load(world, {"max_steps": max_episode_steps} if max_episode_steps else None)
    if isinstance(world, Course):
        return CourseVectorEnv(world, num_envs, **options)
    return TableVectorEnv(table_of(world), num_envs, **options)
