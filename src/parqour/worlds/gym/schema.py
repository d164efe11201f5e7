"""A world that is somebody else's Gymnasium env."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import wraps
from importlib import import_module
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers.utils import RunningMeanStd
from pydantic import Field, JsonValue

from parqour._util.entropy import seeded_entropy
from parqour.envs.spaces import MASKS, Observations, mask_in, random_action
from parqour.errors import InputError
from parqour.worlds.gym.grids import EnvMap, map_of
from parqour.worlds.schema import World

PREFIX = "gym:"
OWN = "python/env-"  # How the id of an env begins that was handed over as an object.
DEFAULT_TIME_LIMIT = 10_000  # For an env that is registered with none.
WARM_UP_STEPS, WARM_UP_SEEDS = 5_000, 2**31  # No episode of a grade has such a seed.
Result = TypeVar("Result")


def import_envs(module: str) -> str:
    """Import a module that the user has named, so that it registers its envs."""
    try:
        return import_module(module).__name__
    except (ImportError, ValueError) as error:
        raise InputError(f"{error}. Install it, or put it on PYTHONPATH.") from None


class Interface(NamedTuple):
    """What an env says of itself."""

    id: str  # With its version, even if it was asked for with none.
    observations: Observations
    actions: int
    first_action: int
    time_limit: int
    map_shape: tuple[int, ...]  # Rows and columns, if its states are the cells of a map.
    reward_threshold: float | None  # The return at which it counts as solved.
    drawn: EnvMap | None
    has_mask_method: bool
    normalises: bool  # Whether a wrapper keeps running statistics.


class GymWorld(World):
    """A registered env. Its id never names a module, so reading a stored one imports nothing."""

    kind: Literal["gym"] = "gym"
    id: Annotated[str, Field(pattern=r"^[^:]+$")]
    options: dict[str, JsonValue] = {}
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0  # Of whatever the env draws as it is made.

    @property
    def names_gamma(self) -> bool:
        """An env has no discount of its own, and its world's is 1 until somebody names one."""
        return self.gamma != 1

    def make(self) -> gymnasium.Env:
        """Return a new env, which the caller closes. Any running statistics are frozen.

        Or each copy would have its own, and a policy would be graded on other observations than
        it learned from.
        """
        env = self.make_as_given()
        if self.rules_version > 2 and (layers := _normalisers(env)):
            for layer, statistics in zip(layers, _warm_statistics(self), strict=True):
                vars(layer).update(deepcopy(statistics))
                layer.update_running_mean = False
        return env

    def make_as_given(self) -> gymnasium.Env:
        if "parqour/" in self.id:  # Its `world` option could name a file or a module.
            raise InputError("this is one of Parqour's own envs. Name its world instead.")
        if self.id.startswith(OWN) and self.id not in gymnasium.registry:
            raise InputError(
                "this run's env was a Python object, and a run folder holds no code. Pass it "
                "again, as in parqour.load_run(path, env=...)."
            )
        try:
            with seeded_entropy(self.seed):
                env = gymnasium.make(self.id, max_episode_steps=self.max_steps, **self.options)  # type: ignore[arg-type]
        except (gymnasium.error.NameNotFound, gymnasium.error.NamespaceNotFound) as error:
            raise InputError(
                f"{error} Name the module that registers it: gym:MODULE:{self.id} for a world, "
                "or --import MODULE for a run folder. In Python, import it first."
            ) from None
        except (gymnasium.error.Error, ImportError) as error:
            raise InputError(str(error)) from None
        except (TypeError, KeyError, ValueError) as error:
            raise InputError(f"options: the env refuses them: {error!s:.200}") from None
        with seeded_entropy(self.seed):
            env.reset(seed=self.seed)  # Some envs draw their map at the first reset, and keep it.
        return env

    @property
    def interface(self) -> Interface:
        return _interface(self)

    @property
    def time_limit(self) -> int:
        return self.interface.time_limit


def for_each_env(function: Callable[[GymWorld], Result]) -> Callable[[GymWorld], Result]:
    """Cache what is found out about an env, until its id is registered anew."""
    found: dict[str, tuple[object, Result]] = {}

    @wraps(function)
    def cached(world: GymWorld) -> Result:
        key, spec = world.model_dump_json(), gymnasium.registry.get(world.id)
        if key not in found or spec is None or found[key][0] is not spec:
            found[key] = spec, function(world)
        return found[key][1]

    return cached


def layers_of(env: gymnasium.Env) -> Iterator[gymnasium.Env]:
    yield env
    if isinstance(env, gymnasium.Wrapper):
        yield from layers_of(env.env)


def _normalisers(env: gymnasium.Env) -> list[Any]:
    return [layer for layer in layers_of(env) if getattr(layer, "update_running_mean", False)]


@for_each_env
def _warm_statistics(world: GymWorld) -> list[dict[str, RunningMeanStd]]:
    """Return each normalising wrapper's statistics after seeded random play."""
    interface, chance, done = world.interface, np.random.default_rng(0), True
    with world.make_as_given() as env:
        for step in range(WARM_UP_STEPS):
            if done:
                _, info = env.reset(seed=WARM_UP_SEEDS + step)
            action = random_action(interface.actions, mask_in(info), chance)
            _, _, terminated, truncated, info = env.step(interface.first_action + action)
            done = terminated or truncated
    return [
        {name: kept for name, kept in vars(layer).items() if isinstance(kept, RunningMeanStd)}
        for layer in _normalisers(env)
    ]


@for_each_env
def _interface(world: GymWorld) -> Interface:
    with world.make_as_given() as env:
        wrapped = env.has_wrapper_attr(MASKS), bool(_normalisers(env))
        actions, observations, spec = (
            env.action_space,
            Observations(env.observation_space),
            env.spec,
        )
        core = env.unwrapped
    if world.id.startswith(OWN):  # Its wrappers go on giving the spec that they first had.
        spec = gymnasium.spec(world.id)
    if not isinstance(actions, spaces.Discrete):
        raise InputError(
            f"its actions are {actions}, and Q-learning needs a Discrete set. "
            "Choose another env, or wrap this one so that its actions are numbered."
        )
    if not observations.usable:
        raise InputError(
            f"its observations are {observations.space!s:.200}, which are not a fixed set "
            "of numbers. Wrap the env so that they are a Box or a Discrete."
        )
    limit = world.max_steps or (spec and spec.max_episode_steps) or DEFAULT_TIME_LIMIT
    name = spec.id if spec else world.id
    drawn = map_of(core, observations.count, int(actions.n))
    map_shape = getattr(getattr(core, "desc", None), "shape", ())
    map_shape = (len(drawn.rows), len(drawn.rows[0])) if drawn else map_shape
    is_map = len(map_shape) == 2 and np.prod(map_shape) == observations.count
    numbers = (int(actions.n), int(actions.start), limit)
    threshold = spec.reward_threshold if spec else None
    return Interface(
        name, observations, *numbers, map_shape if is_map else (), threshold, drawn, *wrapped
    )
