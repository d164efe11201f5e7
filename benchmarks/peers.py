"""What the benchmarks need to run Stable-Baselines3, or SBX, on Parqour's compiled envs."""

import gymnasium
import numpy as np
import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecEnvWrapper
from torch import nn


class Flattened(VecEnvWrapper):
    """For SBX, whose only CNN is for Atari: the planes for heights and hazards, as a vector."""

    def __init__(self, envs):
        super().__init__(envs, gymnasium.spaces.Box(0, 1, (2 * 18 * 21,), np.float32))

    @staticmethod
    def flat(seen):
        return (seen[..., 0:3:2, :, :] / np.float32(255)).reshape(*seen.shape[:-3], -1)

    def reset(self):
        return self.flat(self.venv.reset())

    def step_wait(self):
        seen, rewards, done, infos = self.venv.step_wait()
        for info in (info for info in infos if "terminal_observation" in info):
            info["terminal_observation"] = self.flat(info["terminal_observation"])
        return self.flat(seen), rewards, done, infos


class TunedCnn(BaseFeaturesExtractor):
    """`parqour.sb3.SmallCnn`, made quicker for river-run."""

    def __init__(self, space):
        super().__init__(space, 288 + 64)
        self.close = nn.Sequential(
            nn.Conv2d(space.shape[0], 16, 3),
            nn.ReLU(),
            nn.Conv2d(16, 32, 3),
            nn.ReLU(),
            nn.Flatten(),
        )
        # Only the planes for heights and hazards tell anything in this course.
        self.far = nn.Sequential(nn.Flatten(), nn.Linear(2 * 18 * 21, 64), nn.ReLU())

    def forward(self, planes):
        return torch.cat([self.close(planes[:, :, :7, 7:14]), self.far(planes[:, 0:3:2])], dim=1)
