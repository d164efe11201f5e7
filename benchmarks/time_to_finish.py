"""Training time until 95% of a course's unseen layouts are finished, beside Stable-Baselines3.

python benchmarks/time_to_finish.py                  # every contestant, on river-run
python benchmarks/time_to_finish.py parqour sb3-ppo-aided --course gauntlet --seeds 0

Each learner has the same compiled env and view, and "aided" peers get TrainingAids too. Scoring is
not timed.
"""

import argparse
import time

import numpy as np
import torch
from measuring import SEEDS, spread
from peers import Flattened, TunedCnn
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback

import parqour
from parqour.agents.registry import choose_settings, family_of
from parqour.sb3 import ParqourVecEnv, SmallCnn
from parqour.worlds.course.episodes import batches_of, observing, results_of
from parqour.worlds.registry import kind_of

TARGET, LAYOUTS, HELD = 0.95, 500, 3


class Stopwatch:
    """Scores a policy each time the training time has grown by 15%.

    `reached` is when it first met the target, and `held` when it began HELD such scores in a row.
    """

    def __init__(self, make_policy):
        self.make_policy, self.spent, self.due = make_policy, 0.0, 0.5
        self.scores, self.reached, self.held = [], np.inf, np.inf
        self.since = time.perf_counter()

    def goes_on(self):
        if (spent := self.spent + time.perf_counter() - self.since) < self.due:
            return True
        # A few layouts are enough to show that a policy is nowhere near.
        runner_policy = observing(self.make_policy())
        for count in (60, LAYOUTS):
            batch = next(batches_of(WORLD, range(count)))
            if (finished := results_of(batch, [runner_policy]).finished.mean()) < 0.85:
                break
        self.scores.append((spent, finished))
        self.reached = min(self.reached, spent if finished >= TARGET else np.inf)
        if sum(score >= TARGET for _, score in self.scores[-HELD:]) == HELD:
            self.held = self.scores[-HELD][0]
        self.spent, self.due, self.since = spent, 1.15 * spent, time.perf_counter()
        return self.held == np.inf and spent < PATIENCE


def ours(seed, agent="dqn", **named):
    kind = kind_of(WORLD)
    settings = choose_settings(kind, {"seed": seed, "agent": agent, **named})
    with family_of(agent).learner(kind, settings) as learner:
        watch = Stopwatch(lambda: family_of(agent).policy(kind, settings, learner.weights()))
        all(watch.goes_on() for _ in learner.run())
    return watch


class Watcher(BaseCallback):
    def __init__(self, prepare=lambda seen: seen):
        super().__init__()
        self.prepare = prepare

    def _on_training_start(self):
        self.watch = Stopwatch(
            lambda: lambda seen: self.model.predict(self.prepare(seen), deterministic=True)[0]
        )

    def _on_step(self):
        return self.watch.goes_on()


def theirs(seed, algorithm, envs=1, scale=1.0, aids=False, **options):
    torch.set_num_threads(2)
    if options:
        options["policy_kwargs"] = {"net_arch": [128], "features_extractor_class": TunedCnn}
        if WORLD.name != "river-run":
            options["policy_kwargs"] |= {
                "features_extractor_class": SmallCnn,
                "features_extractor_kwargs": {"behind": WORLD.view.behind},
            }
    model = algorithm(
        "MlpPolicy",
        ParqourVecEnv(WORLD, envs, scale, aids=aids, exploring_starts=0.5 * aids, reuse=4),
        seed=seed,
        device="cpu",
        **options,
    )
    # The DQN's exploration lasts a share of these steps. The stopwatch ends the run.
    model.learn(10**6 if algorithm is DQN else 10**7, callback=(watcher := Watcher()))
    return watcher.watch


def in_jax(seed, algorithm, envs, scale, **options):
    import sbx

    env, sizes = Flattened(ParqourVecEnv(WORLD, envs, scale)), {"net_arch": [128, 128]}
    model = getattr(sbx, algorithm.__name__)(
        "MlpPolicy", env, seed=seed, policy_kwargs=sizes, **options
    )
    model.learn(10**7, callback=(watcher := Watcher(Flattened.flat)))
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
# These learners cannot use the aids' own discount, so their gamma stands in for it.
AIDED = {"aids": True, "scale": 0.2, "gamma": 0.95}
CONTESTANTS = {
    "parqour": (ours, {}),
    "sb3-dqn-tuned": (theirs, TUNED),
    "sb3-dqn-aided": (theirs, TUNED | AIDED),
    "sb3-ppo-aided": (theirs, TUNED_PPO | AIDED),
    "sb3-ppo-tuned": (theirs, TUNED_PPO),
    "sbx-ppo-tuned": (in_jax, TUNED_PPO),
    "sb3-dqn-defaults": (theirs, {"algorithm": DQN}),
    "sb3-ppo-defaults": (theirs, {"algorithm": PPO}),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("contestants", nargs="*", default=CONTESTANTS)
    parser.add_argument("--course", default="river-run")
    parser.add_argument("--seeds", type=int, nargs="+", default=SEEDS)
    parser.add_argument("--patience", type=float, default=45, help="seconds of training at most")
    asked = parser.parse_args()
    PATIENCE = asked.patience
    WORLD = parqour.load(asked.course, {"view.visits": True})
    ours(0, steps=2000)
    watches = {name: [] for name in asked.contestants}
    for seed in asked.seeds:
        for name, kept in watches.items():
            train, options = CONTESTANTS[name]
            kept.append(watch := train(seed, **options))
            print(f"  {name}, seed {seed}: {watch.reached:.1f} s, {watch.held:.1f} s", flush=True)
    for name, kept in watches.items():
        reached, held = (spread([getattr(w, key) for w in kept]) for key in ("reached", "held"))
        best = spread([max(score for _, score in w.scores) for w in kept], ".1%")
        print(f"{name:<24}reached in {reached} s; held from {held} s; best finish rate {best}")
