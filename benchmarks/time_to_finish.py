"""Training time until 95% of unseen river-run layouts are finished, beside Stable-Baselines3.

Each learner has the same compiled env and view. Scoring is not timed. Name contestants on the
command line to run only those.
"""

import sys
import time

import gymnasium
import numpy as np
import torch
from measuring import SEEDS, spread
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecEnv
from torch import nn

import parqour
from parqour.agents.dqn.network import q_values
from parqour.agents.registry import choose_settings
from parqour.episodes.course import batches_of, observing, results_of
from parqour.kinds import kind_of
from parqour.training.snapshots import new_learner

WORLD, TARGET, LAYOUTS = parqour.load("river-run"), 0.95, 500
PATIENCE = 40  # Seconds of training, after which a contestant is stopped.


class Stopwatch:
    """Scores a policy each time the training time has grown by 15%."""

    def __init__(self, policy, patience=PATIENCE):
        self.patience = patience
        self.policy, self.spent, self.due, self.best = policy, 0.0, 0.5, 0.0
        self.since = time.perf_counter()

    def goes_on(self):
        if (spent := self.spent + time.perf_counter() - self.since) < self.due:
            return True
        # A few layouts are enough to show that a policy is nowhere near.
        for count in (60, LAYOUTS):
            batch = next(batches_of(WORLD, range(count)))
            if (finished := results_of(batch, [observing(self.policy)]).finished.mean()) < 0.85:
                break
        self.best, self.spent, self.due = (
            max(self.best, finished),
            spent,
            min(self.patience, 1.15 * spent),
        )
        self.since = time.perf_counter()
        return self.best < TARGET and spent < self.patience


def ours(seed, **settings):
    with new_learner(
        kind_of(WORLD), choose_settings(kind_of(WORLD), {"seed": seed, **settings})
    ) as snapshots:
        learner = snapshots.learner
        watch = Stopwatch(lambda seen: q_values(learner.online, seen).argmax(axis=1))
        all(watch.goes_on() for _ in learner.run())
    return watch


class Bridge(VecEnv):
    """Parqour's compiled batch in Stable-Baselines3's terms."""

    render_mode = None

    def __init__(self, count, seed, scale, shaping):
        self.envs = gymnasium.make_vec("parqour/RiverRun-v0", count, shaping=shaping)
        self.first_seed, self.scale = seed, scale
        super().__init__(count, self.envs.single_observation_space, self.envs.single_action_space)

    def reset(self):
        return self.envs.reset(seed=self.first_seed)[0]

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        seen, rewards, ended, cut, info = self.envs.step(self.actions)
        infos = [{} for _ in rewards]
        for slot in np.flatnonzero(ended | cut):
            infos[slot] = {
                "terminal_observation": info["final_obs"][slot],
                "TimeLimit.truncated": cut[slot],
            }
        return (
            seen,
            (self.scale * (rewards + info.get("shaping", 0))).astype(np.float32),
            ended | cut,
            infos,
        )

    def get_attr(self, name, indices=None):
        return [getattr(self, name)] * self.num_envs

    def env_is_wrapped(self, wrapper_class, indices=None):
        return [False] * self.num_envs

    close = set_attr = env_method = lambda *_: None


class SmallCnn(BaseFeaturesExtractor):
    """Two convolutions over the cells close by, beside a dense layer over the whole view."""

    def __init__(self, space):
        super().__init__(space, 288 + 64)
        self.close = nn.Sequential(
            nn.Conv2d(8, 16, 3), nn.ReLU(), nn.Conv2d(16, 32, 3), nn.ReLU(), nn.Flatten()
        )
        # Only the planes for heights and hazards tell anything in this course.
        self.far = nn.Sequential(nn.Flatten(), nn.Linear(2 * 18 * 21, 64), nn.ReLU())

    def forward(self, planes):
        return torch.cat([self.close(planes[:, :, :7, 7:14]), self.far(planes[:, 0:3:2])], dim=1)


class Watcher(BaseCallback):
    def __init__(self, patience):
        super().__init__()
        self.patience = patience

    def _on_training_start(self):
        self.watch = Stopwatch(
            lambda seen: self.model.predict(seen, deterministic=True)[0], self.patience
        )

    def _on_step(self):
        return self.watch.goes_on()


def theirs(seed, algorithm, envs=1, scale=1.0, shaping=False, patience=PATIENCE, **options):
    torch.set_num_threads(2)
    if options:
        options["policy_kwargs"] = {"features_extractor_class": SmallCnn, "net_arch": [128]}
    model = algorithm(
        "MlpPolicy", Bridge(envs, seed, scale, shaping), seed=seed, device="cpu", **options
    )
    model.learn(10**6, callback=(watcher := Watcher(patience)))
    return watcher.watch


TUNED = {
    "algorithm": DQN,
    "envs": 64,
    "scale": 1 / 25,
    "batch_size": 128,
    "train_freq": 1,
    "learning_rate": 1e-3,
    "gamma": 0.97,
    "target_update_interval": 3200,
    "learning_starts": 2000,
    "buffer_size": 100_000,
    "exploration_fraction": 0.05,
    "exploration_final_eps": 0.02,
    "n_steps": 3,
}
TUNED_PPO = {
    "algorithm": PPO,
    "envs": 64,
    "scale": 1 / 25,
    "n_steps": 32,
    "batch_size": 256,
    "n_epochs": 3,
    "learning_rate": 1e-3,
    "gamma": 0.97,
    "ent_coef": 0.01,
}
CONTESTANTS = {
    "parqour": (ours, {}),
    "parqour-unshaped": (ours, {"shaping": False}),
    "parqour-plain-network": (ours, {"network": "plain"}),
    "parqour-neither": (ours, {"network": "plain", "shaping": False}),
    "sb3-dqn-tuned": (theirs, TUNED | {"patience": 90}),
    "sb3-dqn-shaped": (theirs, TUNED | {"shaping": True, "scale": 0.2}),
    "sb3-ppo-tuned": (theirs, TUNED_PPO),
    "sb3-dqn-defaults": (theirs, {"algorithm": DQN}),
    "sb3-ppo-defaults": (theirs, {"algorithm": PPO}),
}

if __name__ == "__main__":
    ours(0, steps=2000)
    watches = {name: [] for name in sys.argv[1:] or CONTESTANTS}
    for seed in SEEDS:
        for name, kept in watches.items():
            train, options = CONTESTANTS[name]
            kept.append(watch := train(seed, **options))
            print(f"  {name}, seed {seed}: {watch.best:.1%} after {watch.spent:.1f} s", flush=True)
    for name, kept in watches.items():
        times = [watch.spent if watch.best >= TARGET else np.inf for watch in kept]
        print(
            f"{name:<24}{spread(times)} s; best finish rate {spread([w.best for w in kept], '.1%')}"
        )
