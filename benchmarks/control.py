"""Gymnasium's CartPole beside Stable-Baselines3's tuned PPO, and MountainCar, on default settings.

CartPole's policy is scored on 20 episodes every 2,560 steps. Scoring is not timed.
"""

import time
from tempfile import TemporaryDirectory

import gymnasium
import numpy as np
import torch
from measuring import report
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

import parqour
from parqour.agents.dqn import Dqn
from parqour.agents.dqn.network import q_values
from parqour.agents.registry import choose_settings
from parqour.worlds.registry import kind_of

SEEDS, TARGET, EVERY = range(5), 475, 2560
# The RL Baselines3 Zoo's settings, with its schedules held at their first values.
TUNED = {"n_steps": 32, "batch_size": 256, "gae_lambda": 0.8, "gamma": 0.98, "n_epochs": 20}


def seconds_to_target(train_a_little, policy):
    envs, spent = gymnasium.make_vec("CartPole-v1", 20), 0.0
    for _ in range(50):
        began = time.process_time()
        train_a_little()
        spent += time.process_time() - began
        seen, going, total = envs.reset(seed=0)[0], np.ones(20, bool), 0
        while going.any():
            total += going.mean()
            seen, _, terminated, truncated, _ = envs.step(policy(seen))
            going &= ~(terminated | truncated)
        if total >= TARGET:
            return spent
    return np.inf


def ours(seed):
    kind = kind_of(parqour.load("gym:CartPole-v1"))
    with Dqn().learner(kind, settings := choose_settings(kind, {"seed": seed})) as learner:
        pauses = learner.run()
        return seconds_to_target(
            lambda: [next(pauses) for _ in range(EVERY // settings.envs)],
            lambda seen: q_values(learner.online, seen).argmax(axis=1),
        )


def theirs(seed):
    torch.set_num_threads(1)
    envs = make_vec_env("CartPole-v1", 8, seed)
    model = PPO("MlpPolicy", envs, learning_rate=1e-3, seed=seed, device="cpu", **TUNED)
    return seconds_to_target(
        lambda: model.learn(EVERY, reset_num_timesteps=False),
        lambda seen: model.predict(seen, deterministic=True)[0],
    )


def whole_run(world, seed):
    with TemporaryDirectory() as out:
        run = parqour.train(world, seed=seed, out=out, pictures=False)
    return run.grade.score, run.seconds


if __name__ == "__main__":
    ours(99)
    mine, peer = zip(*[(ours(seed), theirs(seed)) for seed in SEEDS], strict=True)
    report("CartPole to 475, Parqour", mine, "CPU s")
    report("CartPole to 475, Stable-Baselines3 PPO", peer, "CPU s")
    for world in ("gym:CartPole-v1", "gym:MountainCar-v0"):
        scores, times = zip(*[whole_run(world, seed) for seed in range(3)], strict=True)
        report(f"{world}: the grade's score", scores)
        report(f"{world}: training, with validation", times, "s")
