"""A world that is somebody else's Gymnasium env."""

from functools import cached_property
from typing import Annotated, Literal

import gymnasium
from gymnasium import spaces
from pydantic import Field, JsonValue

from parqour.errors import InputError
from parqour.worlds.schema import WorldModel

PREFIX = "gym:"
DEFAULT_TIME_LIMIT = 10_000  # For an env that is registered with none.


class GymWorld(WorldModel):
    """A registered env. Its id never names a module, so reading a stored one imports nothing."""

    kind: Literal["gym"] = "gym"
    id: Annotated[str, Field(pattern=r"^[^:]+$")]
    options: dict[str, JsonValue] = {}

    def make(self) -> gymnasium.Env:
        if "parqour/" in self.id:  # Its `world` option could name a file or a module.
            raise InputError("this is one of Parqour's own envs. Name its world instead.")
        try:
            env = gymnasium.make(self.id, max_episode_steps=self.max_steps, **self.options)  # type: ignore[arg-type]
        except (gymnasium.error.Error, ImportError) as error:
            raise InputError(
                f"{error} If the env is your own, name its module: gym:module:{self.id}."
                if isinstance(
                    error, gymnasium.error.NameNotFound | gymnasium.error.NamespaceNotFound
                )
                else str(error)
            ) from None
        except (TypeError, KeyError, ValueError) as error:
            raise InputError(f"options: the env refuses them: {error!s:.200}") from None
        if not isinstance(env.action_space, spaces.Discrete):
            raise InputError(
                f"its actions are {env.action_space}, and Q-learning needs a Discrete set. "
                "Choose another env, or wrap this one so that its actions are numbered."
            )
        if not env.observation_space.is_np_flattenable or _holds_text(env.observation_space):
            raise InputError(
                f"its observations are {env.observation_space!s:.200}, which are not a fixed set "
                "of numbers. Wrap the env so that they are a Box or a Discrete."
            )
        return env

    @cached_property
    def time_limit(self) -> int:
        spec = self.make().spec
        return (spec and spec.max_episode_steps) or DEFAULT_TIME_LIMIT


def _holds_text(space: gymnasium.Space) -> bool:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        inner = space.values() if isinstance(space, spaces.Dict) else space
        return any(map(_holds_text, inner))
    return isinstance(space, spaces.Text)
