"""A Gymnasium env that is handed over as an object, or as a function that makes one."""

import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from functools import partial
from typing import Any, TypeAlias
from uuid import uuid4

import gymnasium
from gymnasium import Env
from gymnasium.utils import EzPickle
from gymnasium.wrappers import TimeLimit
from numpy import ndarray

from parqour.errors import InputError
from parqour.worlds.gym.schema import OWN, GymWorld, layers_of
from parqour.worlds.schema import validate

EnvLike: TypeAlias = Env | Callable[[], Env]


def env_keys(given: EnvLike) -> dict[str, Any]:
    """Return a world's keys. An env that no id stands for is registered under a new one."""
    make, env = _maker(given)
    name = re.sub(r"[^\w.-]+", "-", env.spec.id if env.spec else type(env.unwrapped).__name__)
    if isinstance(given, Env) and (keys := _registered_keys(env)):
        return keys | {"name": name}
    _register(env_id := f"{OWN}{uuid4().hex[:12]}-v0", make, env)
    return {"kind": "gym", "id": env_id, "name": name}


def takes_arguments(given: object) -> bool:
    """A function that makes an env takes none. One of a seed, or of an observation, does."""
    parameters = inspect.signature(given).parameters.values() if callable(given) else ()
    needed = (p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD))
    return any(p.default is p.empty for p in needed)


def register_again(env_id: str, given: EnvLike) -> None:
    gymnasium.registry.pop(env_id, None)
    _register(env_id, *_maker(given))


def _register(env_id: str, make: Callable[[], Env], env: Env) -> None:
    plain = env.spec is not None and not env.spec.additional_wrappers
    # Only an env with a spec tells its limit in public. Without it, the wrapper still cuts it off.
    wrappers = [layer for layer in layers_of(env) if isinstance(layer, TimeLimit)]
    limits = [limit for one in wrappers if (limit := getattr(one, "_max_episode_steps", None))]
    gymnasium.register(
        env_id,
        lambda **_: make(),
        reward_threshold=env.spec.reward_threshold if env.spec and plain else None,
        max_episode_steps=min(limits, default=None),
        disable_env_checker=True,
    )


def _maker(given: EnvLike) -> tuple[Callable[[], Env], Env]:
    """Return a function that makes a new env each time, and one such env."""
    try:
        env = given() if callable(given) else given
    except TypeError as error:
        raise InputError(f"a function that makes an env takes no arguments: {error}") from error
    if not isinstance(env, Env):
        raise InputError(
            f"a {type(env).__name__} is no gymnasium.Env. Pass a single env, of Gymnasium and "
            "not of the old gym package, or a function that makes one."
        )
    if callable(given) and (other := given()) is not env:
        other.close()
        env.close()
        return given, env
    try:
        original = _copy(env)  # So that the user's own is never stepped or closed.
    except Exception as error:
        raise InputError(
            f"the env cannot be copied ({error}). Pass a function that makes it."
        ) from None
    original.unwrapped.render_mode = None
    return partial(_copy, original), original


def _copy(env: Env) -> Env:
    """An EzPickle env is copied by making it anew, which would lose any setting changed since."""
    copied = deepcopy(env)
    if isinstance(env.unwrapped, EzPickle):
        settings = vars(env.unwrapped).items()
        vars(copied.unwrapped).update((k, v) for k, v in settings if isinstance(v, int | float))
    return copied


def _registered_keys(env: Env) -> dict[str, Any] | None:
    """Return keys that any process can open, if it is one of Gymnasium's own and is unaltered."""
    spec = env.spec
    if not (spec and str(spec.entry_point).startswith("gymnasium.envs.")):
        return None
    with suppress(InputError, LookupError, TypeError, AttributeError):
        usual = gymnasium.registry[spec.id]
        options = {
            key: value
            for key, value in spec.kwargs.items()
            if key != "render_mode" and (key, value) not in usual.kwargs.items()
        }
        limit = (
            None if spec.max_episode_steps == usual.max_episode_steps else spec.max_episode_steps
        )
        keys = {"kind": "gym", "id": spec.id, "options": options, "max_steps": limit}
        with validate(GymWorld, keys).make() as fresh:
            made, mine = _attributes(fresh), _attributes(env)
            for seed in (1, 2):  # Whatever changes in play says nothing of the rules.
                fresh.reset(seed=seed)
                fresh.step(seed - 1)
                made = {
                    key: value
                    for key, value in _attributes(fresh).items()
                    if made.get(key) == value
                }
            wrappers = [[type(layer) for layer in layers_of(one)] for one in (fresh, env)]
        if wrappers[0] == wrappers[1] and all(mine.get(key) == made[key] for key in made):
            return keys
    return None


def _attributes(env: Env) -> dict[str, str]:
    rules = {
        key: value
        for key, value in vars(env.unwrapped).items()
        if isinstance(value, int | float | str | dict | list | tuple | ndarray)
        and key != "render_mode"
    }
    return {
        key: repr(value.tolist() if isinstance(value, ndarray) else value)
        for key, value in rules.items()
    }
