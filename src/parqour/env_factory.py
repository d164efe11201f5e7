"""What `gymnasium.make` and `make_vec` call."""

import sys
from collections.abc import Mapping
from types import FrameType
from typing import Any

import gymnasium
from gymnasium.vector import AutoresetMode, VectorEnv

from parqour.envs.base import BatchEnv, SingleEnv, Slots
from parqour.errors import InputError, unknown
from parqour.worlds.catalog import WorldLike, load, seen_as
from parqour.worlds.registry import kind_of

NO_LIMIT = 2**62  # What Gymnasium means by max_episode_steps=-1.


def make_env(
    world: WorldLike | None = None,
    render_mode: str | None = None,
    q: bool = False,
    regret: bool = False,
    **options: Any,
) -> gymnasium.Env:
    options.setdefault("max_episode_steps", _limit_given_to_make(sys._getframe(1)))
    env = SingleEnv(make_slots(world, 1, render_mode, **options), render_mode)
    if not (q or regret):
        return env
    from parqour.solver.answering_envs import Answered

    return Answered(env, q, regret)


def _limit_given_to_make(caller: FrameType | None) -> int | None:
    """Return the `max_episode_steps` of the call to `gymnasium.make` that led here, if one did.

    Gymnasium keeps it for a wrapper, which can only shorten an episode, and does not tell the env.
    Only the arguments that it documents are read.
    """
    while caller and caller.f_globals.get("__name__", "").startswith("gymnasium."):
        if {"id", "max_episode_steps"} <= (given := caller.f_locals).keys():
            name = given["id"]
            spec = (
                gymnasium.registry.get(name.rpartition(":")[2]) if isinstance(name, str) else name
            )
            return given["max_episode_steps"] or getattr(spec, "max_episode_steps", None)
        caller = caller.f_back
    return None


def make_vector_env(
    world: WorldLike | None = None,
    num_envs: int = 1,
    render_mode: str | None = None,
    autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
    q: bool = False,
    regret: bool = False,
    **options: Any,
) -> VectorEnv:
    modes = {mode.value: mode for mode in AutoresetMode}
    if (mode := modes.get(str(getattr(autoreset_mode, "value", autoreset_mode)))) is None:
        raise InputError(unknown("autoreset_mode", str(autoreset_mode), modes))
    env = BatchEnv(make_slots(world, num_envs, render_mode, **options), render_mode, mode)
    if not (q or regret):
        return env
    from parqour.solver.answering_envs import AnsweredBatch

    return AnsweredBatch(env, q, regret)


def make_slots(
    world: WorldLike | None,
    count: int,
    render_mode: str | None = None,
    observation: str | None = None,
    view: Mapping[str, object] | None = None,
    max_episode_steps: int | None = None,
    **options: Any,
) -> Slots:
    if world is None:
        raise InputError('name the world, as in make("parqour/World-v0", world="my.toml").')
    if render_mode not in (None, "rgb_array"):
        raise InputError(f'render_mode: only "rgb_array" is offered, not {render_mode!r}.')
    slots = kind_of(load(world, seen_as(observation, view))).slots(count, **options)
    if max_episode_steps is not None:
        slots.time_limit = NO_LIMIT if max_episode_steps == -1 else max_episode_steps
    return slots


# `gymnasium.make` looks here for the render modes before it calls the function.
make_env.metadata = SingleEnv.metadata  # type: ignore[attr-defined]
