"""Stable-Baselines3's PPO on a course: `parqour bench --train examples/sb3_ppo.py:train`."""

from stable_baselines3 import PPO

import parqour
from parqour.sb3 import ParqourVecEnv, SmallCnn


def train(world, steps=1_000_000):
    envs = ParqourVecEnv(world, n_envs=64, reward_scale=0.04, reuse=8)
    network = {"features_extractor_class": SmallCnn, "net_arch": [128]}
    tuned = {"n_steps": 32, "batch_size": 256, "n_epochs": 3, "gamma": 0.97, "ent_coef": 0.01}
    return PPO("CnnPolicy", envs, 1e-3, policy_kwargs=network, seed=0, **tuned).learn(steps)


if __name__ == "__main__":
    print(parqour.grade("river-run", train("river-run")))
