"""The DQN's training loop: act, remember, replay, and now and then copy the target network."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from gymnasium.vector import VectorEnv
from torch import nn

from parqour.agents.dqn.network import q_values
from parqour.agents.dqn.replay import STEP, Replay
from parqour.agents.dqn.schedules import decayed, straight_line
from parqour.agents.dqn.targets import epsilon_greedy, td_loss, td_target
from parqour.agents.history import History, record
from parqour.agents.settings import DqnSettings
from parqour.errors import InputError


def choose_device(name: str) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(device for device, here in present.items() if here)
    if not present[name]:
        raise InputError(f"device: PyTorch finds no {name} device here. Use --device cpu.")
    if name == "cuda":
        torch.backends.cudnn.deterministic = True  # One seed gives one run.
    return torch.device(name)


class DqnLearner:
    """Learns from a vector env with same-step autoreset."""

    def __init__(self, env: VectorEnv, network: nn.Module, settings: DqnSettings) -> None:
        self.env, self.settings, self.history = env, settings, History()
        self.device = choose_device(settings.device)
        self.online = network.to(self.device)
        self.target = deepcopy(self.online).requires_grad_(False)
        self.optimiser = torch.optim.Adam(self.online.parameters(), fused=True)
        self.random = np.random.default_rng([settings.seed, 1])
        self.observations, _ = env.reset(seed=settings.seed)
        self.replay = Replay(settings.replay, self.observations)
        self.steps, self.loss = 0, float("nan")
        self.episodes_so_far = np.zeros((3, env.num_envs))  # Return, length and collisions.

    @property
    def epsilon(self) -> float:
        settings = self.settings
        return decayed(settings.epsilon, settings.epsilon_end, settings.epsilon_decay, self.steps)

    def run(self) -> Iterator[None]:
        settings = self.settings
        while not self._spent():
            before = self.steps
            self._act()
            if self.steps > settings.warmup:
                for _ in range(_times_due(before, self.steps, settings.update_every)):
                    self._update()
            if _times_due(before, self.steps, settings.target_every):
                self.target.load_state_dict(self.online.state_dict())
            yield

    def weights(self) -> dict[str, np.ndarray]:
        return {
            name: np.array(tensor.cpu().numpy(), order="C")
            for name, tensor in self.online.state_dict().items()
        }

    def _spent(self) -> bool:
        return self.steps >= (self.settings.steps or np.inf) or self._episodes_spent()

    def _episodes_spent(self) -> bool:
        return self.history.episodes >= (self.settings.episodes or np.inf)

    def _act(self) -> None:
        """Take one step in every env, and remember it."""
        q = q_values(self.online, self.observations)
        greedy = q.argmax(axis=1)
        actions = epsilon_greedy(greedy, q.shape[1], self.epsilon, self.random)
        self.observations, reward, terminated, truncated, info = self.env.step(actions)

        steps = np.empty(len(actions), STEP)
        steps["reward"] = (reward + info.get("shaping", 0)) * self.settings.reward_scale
        steps["action"], steps["greedy"] = actions, actions == greedy
        steps["terminated"], steps["truncated"] = terminated, truncated & ~terminated
        # The budget can run out partway through the envs; the rest are then left unlearned.
        counted = min(len(actions), (self.settings.steps or 2**62) - self.steps)
        if counted == len(actions) or not len(self.replay):
            self.replay.add(steps, self.observations, info.get("final_obs"))
        self.steps += counted
        self._keep_score(reward, np.flatnonzero((terminated | truncated)[:counted]), info)

    def _keep_score(self, reward: np.ndarray, ended: np.ndarray, info: dict[str, Any]) -> None:
        self.episodes_so_far[0] += reward
        self.episodes_so_far[1] += 1
        self.episodes_so_far[2] += info.get("collisions", 0)
        for env in ended:
            if not self._episodes_spent():
                total, length, collisions = self.episodes_so_far[:, env]
                finished = "is_success" in info and bool(info["is_success"][env])
                figures = (total, int(length), finished, int(collisions), self.epsilon, self.loss)
                record(self.history.rows, self.history.tally, self.steps, *figures)
            self.episodes_so_far[:, env] = 0

    def _update(self) -> None:
        """Take one step of gradient descent on the TD loss of a batch from replay."""
        settings = self.settings
        places = self.replay.choose(settings.batch, self.random)
        observation, action, reward, discount, next_observation = (
            torch.as_tensor(array, device=self.device)
            for array in self.replay.transitions(places, settings.n_step, settings.gamma)
        )
        with torch.no_grad():
            next_q = self.target(next_observation)
            chooser = self.online(next_observation) if settings.double else next_q
            target = td_target(reward, discount, chooser, next_q)
        q_taken = self.online(observation).gather(1, action[:, None]).squeeze(1)
        loss = td_loss(q_taken, target).mean()

        share = self.steps / settings.schedule_steps
        rate = straight_line(settings.learning_rate, settings.learning_rate_end, share)
        self.optimiser.param_groups[0]["lr"] = rate
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        self.loss = loss.item()


def _times_due(before: int, after: int, every: int) -> int:
    return after // every - before // every
