"""The DQN's training loop: act, remember, replay, and now and then copy the target network."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from gymnasium.vector import VectorEnv
from torch import nn

from parqour.agents.dqn.adam import Adam
from parqour.agents.dqn.network import as_tensor, q_values, set_weights, weights_of
from parqour.agents.dqn.replay import STEP, Replay
from parqour.agents.dqn.schedules import exponential_schedule, linear_schedule
from parqour.agents.dqn.settings import DqnSettings
from parqour.agents.dqn.targets import NONE, epsilon_greedy, td_loss, td_target
from parqour.agents.history import History, record
from parqour.errors import InputError
from parqour.mdps.mdp import masked_argmax
from parqour.states import Tree, fill, generator_state, set_generator


def choose_device(settings: DqnSettings) -> torch.device:
    """The built-in networks are small, and no device has been measured faster on them."""
    name: str = (
        "cpu" if settings.device == "auto" and settings.network != "own" else settings.device
    )
    present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(device for device, here in present.items() if here)
    if not present[name]:
        raise InputError(f"device: PyTorch finds no {name} device here. Use --device cpu.")
    if name == "cuda":
        torch.backends.cudnn.deterministic = True  # One seed gives one run.
    return torch.device(name)


class DqnLearner:
    """Learns from a vector env with same-step autoreset.

    It uses `info["shaping"]`, `info["active"]`, `info["action_mask"]` and `snapshot` where the env
    offers them.
    """

    def __init__(
        self, env: VectorEnv, network: nn.Module, settings: DqnSettings, planes_first: bool = False
    ) -> None:
        self.env, self.settings, self.history = env, settings, History()
        self.device = choose_device(settings)
        self.online = network.to(self.device)
        self.target = deepcopy(self.online).requires_grad_(False)
        self.optimiser = Adam(self.online)
        self.random = np.random.default_rng([settings.seed, 1])
        self.observations, info = env.reset(seed=settings.seed)
        self.mask = info.get("action_mask")
        self.replay = Replay(settings.replay, self.observations, settings.prioritised, planes_first)
        self.steps, self.loss = 0, float("nan")
        self.diverged = False
        self.repeated = np.full(env.num_envs, NONE)
        self.episodes_so_far = np.zeros((3, env.num_envs))  # Return, length and collisions.

    @property
    def epsilon(self) -> float:
        settings = self.settings
        return exponential_schedule(
            settings.epsilon, settings.epsilon_end, settings.epsilon_decay, self.steps
        )

    def run(self) -> Iterator[None]:
        settings = self.settings
        while self.steps < (settings.steps or np.inf) and not self._episodes_spent():
            before = self.steps
            self._act()
            if self.steps > settings.warmup:
                for _ in range(_times_due(before, self.steps, settings.update_every)):
                    self._update()
            if _times_due(before, self.steps, settings.target_every):
                self.target.load_state_dict(self.online.state_dict())
            yield

    def _episodes_spent(self) -> bool:
        return self.history.episodes >= (self.settings.episodes or np.inf)

    def _act(self) -> None:
        """Take one step in every env, and remember it."""
        q = q_values(self.online, self.observations)
        self.diverged |= not np.isfinite(q).all()
        actions, explored = epsilon_greedy(q, self.epsilon, self.repeated, self.random, self.mask)
        self.observations, reward, terminated, truncated, info = self.env.step(actions)
        ended = terminated | truncated
        again = explored & ~ended & (self.random.random(len(q)) < self.settings.persistence)
        self.repeated = np.where(again, actions, NONE)

        active = info.get("active", np.ones(len(actions), bool))
        # The budget can run out partway through the envs; the rest are then left unlearned.
        active = active & (active.cumsum() <= (self.settings.steps or np.inf) - self.steps)
        steps = np.empty(len(actions), STEP)
        steps["reward"] = (reward + info.get("shaping", 0)) * self.settings.reward_scale
        steps["action"], steps["usable"] = actions, active
        steps["greedy"] = actions == masked_argmax(q, self.mask)
        steps["terminated"], steps["truncated"] = terminated, truncated & ~terminated
        self.replay.add(steps, self.observations, info.get("final_obs"))
        self.mask = info.get("action_mask")
        # An episode's last mask is in `final_info`, which holds the others' present ones too.
        self.replay.add_masks(info.get("final_info", info).get("action_mask"))
        self.steps += int(active.sum())
        self._keep_score(reward, active, ended, info)

    def _keep_score(
        self, reward: np.ndarray, active: np.ndarray, ended: np.ndarray, info: dict[str, Any]
    ) -> None:
        self.episodes_so_far[0] += reward
        self.episodes_so_far[1] += active
        self.episodes_so_far[2] += info.get("collisions", 0)
        for env in np.flatnonzero(ended):
            if active[env] and not self._episodes_spent():
                total, length, collisions = self.episodes_so_far[:, env]
                finished = "is_success" in info and bool(info["is_success"][env])
                figures = (total, int(length), finished, int(collisions), self.epsilon, self.loss)
                record(self.history.rows, self.history.tally, self.steps, *figures)
            self.episodes_so_far[:, env] = 0

    def _update(self) -> None:
        """Take one step of gradient descent on the TD loss of a batch from replay."""
        settings, priorities = self.settings, self.replay.priorities
        share = self.steps / settings.schedule_steps
        places = self.replay.choose(settings.batch, self.random)
        *batch, mask = self.replay.transitions(places, settings.n_step, settings.gamma)
        observation, action, reward, discount, next_observation = (
            as_tensor(array, self.device) for array in batch
        )
        with torch.no_grad():
            next_q = self.target(next_observation)
            chooser = self.online(next_observation) if settings.double else next_q
            if mask is not None:
                chooser = chooser.masked_fill(as_tensor(~mask, self.device), -torch.inf)
            target = td_target(reward, discount, chooser, next_q)
        q_taken = self._training_q(observation).gather(1, action[:, None]).squeeze(1)
        losses = td_loss(q_taken, target)
        if priorities is not None:
            weights = priorities.weights(places, correction=linear_schedule(0.4, 1.0, share))
            losses = losses * as_tensor(weights, self.device)
            priorities.learn(places, (target - q_taken).detach().cpu().numpy())

        loss = losses.mean()
        self.optimiser.descend(
            loss, linear_schedule(settings.learning_rate, settings.learning_rate_end, share)
        )
        self.loss = loss.item()
        self.diverged |= not np.isfinite(self.loss)

    def _training_q(self, observations: torch.Tensor) -> torch.Tensor:
        if self.settings.network != "own":  # The built-in networks have only one mode.
            return self.online(observations)
        q = self.online.train()(observations)
        self.online.eval()
        return q

    def weights(self) -> dict[str, np.ndarray]:
        return weights_of(self.online)

    def snapshot(self) -> Tree:
        return {
            "online": self.weights(),
            "target": weights_of(self.target),
            "optimiser": self.optimiser.snapshot(),
            "replay": self.replay.snapshot(),
            "env": self.env.snapshot(),  # type: ignore[attr-defined]
            "random": generator_state(self.random),
            "steps": self.steps,
            "loss": self.loss,
            **self._arrays(),
        }

    def restore(self, snapshot: Tree) -> None:
        set_weights(self.online, snapshot["online"])
        set_weights(self.target, snapshot["target"])
        self.optimiser.restore(snapshot["optimiser"])
        self.replay.restore(snapshot["replay"])
        self.env.restore(snapshot["env"])  # type: ignore[attr-defined]
        self.mask = self.env.slots.action_masks()  # type: ignore[attr-defined]
        set_generator(self.random, snapshot["random"])
        self.steps, self.loss = int(snapshot["steps"]), float(snapshot["loss"])
        fill(self._arrays(), snapshot)

    def _arrays(self) -> dict[str, np.ndarray]:
        return {
            "rows": self.history.rows,
            "tally": self.history.tally,
            "observations": self.observations,
            "repeated": self.repeated,
            "so_far": self.episodes_so_far,
        }


def _times_due(before: int, after: int, every: int) -> int:
    return after // every - before // every
