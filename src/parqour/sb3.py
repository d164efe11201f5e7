"""Training Stable-Baselines3 on Parqour's compiled batch. `grade` takes its models as they are."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode

from parqour.errors import InputError, needing_extra
from parqour.worlds.catalog import WorldLike
from parqour.worlds.course.aids import TrainingAids

with needing_extra("sb3"):
    import torch
    from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
    from stable_baselines3.common.vec_env import VecEnv
    from torch import Tensor, nn

NEAR, FAR_FEATURES = 7, 64


class SmallCnn(BaseFeaturesExtractor):
    """Two convolutions over the cells round the runner, beside a dense layer over the whole view.

    `CnnPolicy`'s own extractor is for Atari, and needs a picture of at least 36 x 36.
    """

    def __init__(self, space: gymnasium.spaces.Box, behind: int = 2) -> None:
        planes, rows, columns = space.shape
        top, left = max(0, behind - 2), max(0, (columns - NEAR) // 2)
        near = slice(top, top + NEAR), slice(left, left + NEAR)
        padding = 0 if min(rows, columns) >= NEAR else 1
        close = nn.Sequential(
            nn.Conv2d(planes, 16, 3, padding=padding),
            nn.ReLU(),
            nn.Conv2d(16, 32, 3, padding=padding),
            nn.ReLU(),
            nn.Flatten(),
        )
        features = close(torch.zeros(1, *space.shape)[:, :, near[0], near[1]]).numel()
        super().__init__(space, features + FAR_FEATURES)
        self.near, self.close = near, close
        self.far = nn.Sequential(
            nn.Flatten(), nn.Linear(planes * rows * columns, FAR_FEATURES), nn.ReLU()
        )

    def forward(self, planes: Tensor) -> Tensor:
        close = self.close(planes[:, :, self.near[0], self.near[1]])
        return torch.cat([close, self.far(planes)], dim=1)


class ParqourVecEnv(VecEnv):
    """`gymnasium.make_vec`'s batch, with its options, as Stable-Baselines3 wants it.

    The learner gets `reward_scale` times the reward, and any `shaping`; or, with `aids`, times that
    of `TrainingAids`. Its logs get the true one.
    """

    def __init__(
        self,
        world: WorldLike,
        n_envs: int = 64,
        reward_scale: float = 1.0,
        aids: bool = False,
        **options: Any,
    ) -> None:
        self.envs: Any = gymnasium.make_vec("parqour/World-v0", n_envs, world=world, **options)
        if self.envs.metadata["autoreset_mode"] != AutoresetMode.SAME_STEP:
            raise InputError(
                "autoreset_mode: a VecEnv always resets in the same step. Leave it out."
            )
        self.envs = TrainingAids(self.envs) if aids else self.envs
        self.reward_scale, self.render_mode = reward_scale, self.envs.render_mode
        self._returns, self._lengths = np.zeros(n_envs), np.zeros(n_envs, int)
        super().__init__(n_envs, self.envs.single_observation_space, self.envs.single_action_space)

    def reset(self) -> np.ndarray:
        """One seed serves the whole batch. Each env starts with its own `set_options`."""
        if len(self._options) != self.num_envs:
            raise InputError(f"set_options: give one dictionary, or a list of {self.num_envs}.")
        observations, info = self.envs.reset(seed=self._seeds[0])
        for slot, options in enumerate(self._options):
            if options and self._options.index(options) == slot:
                alike = np.array([theirs == options for theirs in self._options])
                observations, info = self.envs.reset(options=options | {"reset_mask": alike})
        self.reset_infos = _each(info | self.envs.unwrapped.describe(), self.num_envs)
        self._reset_seeds()
        self._reset_options()
        self._returns[:], self._lengths[:] = 0, 0
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, info = self.envs.step(self._actions)
        done, present = terminated | truncated, self.envs.unwrapped.describe()
        infos = _each(info | present | {"TimeLimit.truncated": truncated}, self.num_envs)
        self._returns += info.get("true_reward", rewards)
        self._lengths += 1
        for slot in np.flatnonzero(done).tolist():
            self.reset_infos[slot] = {key: infos[slot][key] for key in present}
            infos[slot] |= _each(info["final_info"], 1, slot)[0] | {
                "terminal_observation": info["final_obs"][slot],
                "episode": {"r": self._returns[slot], "l": self._lengths[slot]},
            }
        self._returns[done], self._lengths[done] = 0, 0
        scaled = self.reward_scale * (rewards + info.get("shaping", 0))
        return observations, scaled.astype(np.float32), done, infos

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Any:
        return self.envs.render() or [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        name = f"single_{attr_name}" if attr_name.endswith("_space") else attr_name
        return [getattr(self.envs, name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        if len(set(self._get_indices(indices))) < self.num_envs:
            raise InputError(f"{attr_name}: the envs are one batch, so set it for all of them.")
        setattr(self.envs, attr_name, value)

    def env_method(self, method_name: str, *_: Any, indices: Any = None, **__: Any) -> list[Any]:
        if method_name != "render":
            raise InputError(f"the batch has no separate envs on which to call {method_name}.")
        frames = self.get_images()
        return [frames[slot] for slot in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        """It keeps the episodes' statistics as Monitor would."""
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]


def _each(info: dict[str, Any], count: int, first: int = 0) -> list[dict[str, Any]]:
    """Return a dictionary for each of `count` envs, from Gymnasium's dictionary of arrays."""
    keys = [key for key in info if not key.startswith(("_", "final_"))]
    columns = [info[key][first : first + count] for key in keys]
    rows = zip(*(one if one.ndim > 1 else one.tolist() for one in columns), strict=True)
    return [dict(zip(keys, row, strict=True)) for row in rows] or [{} for _ in range(count)]
