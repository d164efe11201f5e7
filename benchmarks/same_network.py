"""Training steps a second on river-run, with one network and one set of settings on both sides."""

import gymnasium
import torch
from measuring import SEEDS, report, seconds
from peers import TunedCnn
from stable_baselines3 import DQN
from torch import nn

import parqour
from parqour.agents.dqn import Dqn
from parqour.agents.dqn.settings import CLASSIC
from parqour.agents.registry import choose_settings
from parqour.sb3 import ParqourVecEnv
from parqour.worlds.registry import kind_of

KIND, STEPS = kind_of(parqour.load("river-run")), 30_000
SHARED = {"envs": 64, "batch": 128, "update_every": 64, "target_every": 3200, "warmup": 2000}


def ours(seed, threads, steps=STEPS):
    torch.set_num_threads(threads)
    named = SHARED | {"preset": "classic", "network": "own", "steps": steps, "seed": seed}
    encoder = TunedCnn(gymnasium.make("parqour/RiverRun-v0").observation_space)
    network = nn.Sequential(
        encoder, nn.Linear(encoder.features_dim, 128), nn.ReLU(), nn.Linear(128, 3)
    )
    with Dqn().learner(KIND, choose_settings(KIND, named), network) as learner:
        return steps / seconds(lambda: list(learner.run()))


def theirs(seed, threads):
    torch.set_num_threads(threads)
    model = DQN(
        "MlpPolicy",
        ParqourVecEnv("river-run", SHARED["envs"]),
        batch_size=SHARED["batch"],
        train_freq=1,
        target_update_interval=SHARED["target_every"],
        learning_starts=SHARED["warmup"],
        buffer_size=CLASSIC["replay"],
        policy_kwargs={"features_extractor_class": TunedCnn, "net_arch": [128]},
        seed=seed,
        device="cpu",
    )
    return STEPS / seconds(lambda: model.learn(STEPS))


if __name__ == "__main__":
    ours(0, 1, steps=3000)
    for cores in (1, 2):
        mine, peer = zip(*[(ours(s, cores), theirs(s, cores)) for s in SEEDS], strict=True)
        report(f"Parqour, {cores} core(s)", mine, "steps/s", ",.0f")
        report(f"Stable-Baselines3, {cores} core(s)", peer, "steps/s", ",.0f")
        report("  ratio", [a / b for a, b in zip(mine, peer, strict=True)])
