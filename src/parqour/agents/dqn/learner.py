"""The DQN's training loop: act, remember, replay, and now and then copy the target network."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium.vector import VectorEnv
from torch import nn

from parqour.agents.dqn.network import as_tensor, move_towards, q_values, set_weights, weights_of
from parqour.agents.dqn.optimiser import Optimiser
from parqour.agents.dqn.replay import STEP, Replay, Transitions
from parqour.agents.dqn.settings import DqnSettings
from parqour.agents.dqn.targets import (
    NONE,
    epsilon_greedy,
    row_discount,
    td_loss,
    td_target,
)
from parqour.agents.history import History, record
from parqour.agents.schedules import linear_schedule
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


class Batch(NamedTuple):
    places: np.ndarray
    transitions: Transitions
    weights: np.ndarray | None  # On each one's loss, if they were drawn by priority.
    learning_rate: float


class DqnLearner:
    """Learns from a vector env with same-step autoreset.

    It uses `snapshot`, and `shaping`, `progress`, `active`, `exploring` and `action_mask` in
    `info`, where the env offers them.
    """

    def __init__(
        self, env: VectorEnv, network: nn.Module, settings: DqnSettings, planes_first: bool = False
    ) -> None:
        self.env, self.settings, self.history = env, settings, History()
        self.device = choose_device(settings)
        self.online = network.to(self.device)
        # Each of these is the online network itself, unless a setting needs it to lag behind.
        self.target, self.acting, self.averaged = (
            deepcopy(self.online).requires_grad_(False) if needed else self.online
            for needed in (settings.target_every, settings.overlap, settings.averaging < 1)
        )
        self.optimiser = Optimiser(self.online, muon=settings.optimiser == "muon")
        self.random = np.random.default_rng([settings.seed, 1])
        self.observations, info = env.reset(seed=settings.seed)
        self.mask, self.q = info.get("action_mask"), q_values(self.acting, self.observations)
        self.replay = Replay(settings.replay, self.observations, settings.prioritised, planes_first)
        self.steps = self.learned_until = 0
        self.loss, self.diverged = float("nan"), False
        self.repeated = np.full(env.num_envs, NONE)
        self.episodes_so_far = np.zeros((3, env.num_envs))  # Return, length and collisions.

    @property
    def epsilon(self) -> float:
        return self.settings.epsilon_after(self.steps)

    def run(self) -> Iterator[None]:
        settings = self.settings
        with ThreadPoolExecutor(
            1, "learning", torch.set_num_threads, (settings.threads,)
        ) as other_core:
            while self.steps < (settings.steps or np.inf) and not self._episodes_spent():
                before = self.steps
                if settings.overlap:  # The two share no state until both are done.
                    batches = list(self._batches_due())
                    errors = other_core.map(self._update, batches)
                    self._act()
                    for batch, error in zip(batches, errors, strict=True):
                        self._note(batch, *error)
                    move_towards(self.acting, self.online)
                else:
                    self._act()
                    for batch in self._batches_due():
                        self._note(batch, *self._update(batch))
                if settings.target_every and _times_due(before, self.steps, settings.target_every):
                    move_towards(self.target, self.online)
                yield

    def _episodes_spent(self) -> bool:
        return self.history.episodes >= (self.settings.episodes or np.inf)

    def _scheduled(self, start: float, end: float, over: float = 1.0) -> float:
        """Return a value that moves in a straight line, `over` a share of the run."""
        return linear_schedule(start, end, self.steps / (over * self.settings.schedule_steps))

    def _act(self) -> None:
        """Take one step in every env, and remember it."""
        settings, q = self.settings, self.q
        actions, explored = epsilon_greedy(q, self.epsilon, self.repeated, self.random, self.mask)
        self.observations, reward, terminated, truncated, info = self.env.step(actions)
        ended = terminated | truncated
        again = explored & ~ended & (self.random.random(len(q)) < settings.persistence)
        self.repeated = np.where(again, actions, NONE)

        active = info.get("active", np.ones(len(actions), bool))
        # The budget can run out partway through the envs; the rest are then left unlearned.
        active = active & (active.cumsum() <= (settings.steps or np.inf) - self.steps)
        best, envs = masked_argmax(q, self.mask), np.arange(len(q))
        # Advantage learning (Bellemare et al., 2016) leaves the best action as it is.
        widening = settings.gap_widening * (q[envs, best] - q[envs, actions])
        steps = np.empty(len(actions), STEP)
        steps["reward"] = self._learned_reward(reward, terminated, info) - widening
        steps["action"], steps["usable"], steps["greedy"] = actions, active, actions == best
        steps["terminated"], steps["truncated"] = terminated, truncated & ~terminated
        self.replay.add(steps, self.observations, info.get("final_obs"))

        self.mask, self.q = info.get("action_mask"), q_values(self.acting, self.observations)
        self.diverged |= not np.isfinite(self.q).all()
        onward = self.q.copy()
        if not settings.target_every and (cut := steps["truncated"]).any():
            onward[cut] = q_values(self.acting, np.stack(info["final_obs"][cut]))
        # An episode's last mask is in `final_info`, which holds the others' present ones too.
        masks = info.get("final_info", info).get("action_mask")
        self.replay.add_masks(masks)
        per_row = self._scheduled(settings.row_discount, settings.row_discount_end, over=0.5)
        value = onward[envs, masked_argmax(onward, masks)]
        self.replay.add_onward(value, row_discount(per_row, info.get("progress", 0)))
        self.steps += int(active.sum())
        self._keep_score(reward, active, ended, info)

    def _learned_reward(
        self, reward: np.ndarray, terminated: np.ndarray, info: dict[str, Any]
    ) -> np.ndarray:
        settings = self.settings
        shaped = reward + info.get("shaping", 0)
        if (worst := settings.worst_reward) is not None:
            shaped = shaped.clip(min=self._scheduled(worst / 3, worst, over=0.5))
        bonus = self._scheduled(settings.progress_bonus, 0, over=0.5) * info.get("progress", 0)
        return (shaped + bonus * ~terminated) * settings.reward_scale

    def _keep_score(
        self, reward: np.ndarray, active: np.ndarray, ended: np.ndarray, info: dict[str, Any]
    ) -> None:
        self.episodes_so_far[0] += reward
        self.episodes_so_far[1] += active
        self.episodes_so_far[2] += info.get("collisions", 0)
        history, epsilon = self.history, self.epsilon
        for env in np.flatnonzero(ended & active & ~info.get("exploring", np.False_)):
            if not self._episodes_spent():
                total, length, collisions = self.episodes_so_far[:, env].tolist()
                finished = "is_success" in info and bool(info["is_success"][env])
                figures = (total, int(length), finished, int(collisions), epsilon, self.loss)
                record(history.rows, history.tally, self.steps, *figures)
        self.episodes_so_far[:, ended] = 0

    def _batches_due(self) -> Iterator[Batch]:
        """Draw a batch from replay for each update that the steps since the last have earned."""
        settings, priorities = self.settings, self.replay.priorities
        due = _times_due(self.learned_until, self.steps, settings.update_every)
        self.learned_until = self.steps
        trace_decay = self._scheduled(settings.trace_decay, settings.trace_decay_end, over=0.25)
        returns = (settings.n_step, settings.gamma, trace_decay, not settings.target_every)
        for _ in range(due if self.steps > settings.warmup else 0):
            places = self.replay.choose(settings.batch, self.random)
            correction = self._scheduled(0.4, 1.0)
            weights = None if priorities is None else priorities.weights(places, correction)
            rate = self._scheduled(settings.learning_rate, settings.learning_rate_end)
            yield Batch(places, self.replay.transitions(places, *returns), weights, rate)

    def _update(self, batch: Batch) -> tuple[float, torch.Tensor]:
        """Take one step of gradient descent on the TD loss. Return that, and the TD errors."""
        observation, action = (as_tensor(array, self.device) for array in batch.transitions[:2])
        target = self._target(batch.transitions)
        q_taken = self._training_q(observation).gather(1, action[:, None]).squeeze(1)
        losses = td_loss(q_taken, target)
        loss = (
            losses if batch.weights is None else losses * as_tensor(batch.weights, self.device)
        ).mean()
        self.optimiser.descend(loss, batch.learning_rate)
        move_towards(self.averaged, self.online, self.settings.averaging)
        return loss.item(), target - q_taken.detach()

    @torch.no_grad()
    def _target(self, transitions: Transitions) -> torch.Tensor:
        reward, discount = (as_tensor(array, self.device) for array in transitions[2:4])
        if transitions.next_observation is None:
            return reward
        after, mask = as_tensor(transitions.next_observation, self.device), transitions.next_mask
        next_q = self.target(after)
        chooser = self.online(after) if self.settings.double else next_q
        if mask is not None:
            chooser = chooser.masked_fill(as_tensor(~mask, self.device), -torch.inf)
        return td_target(reward, discount, chooser, next_q)

    def _note(self, batch: Batch, loss: float, td_errors: torch.Tensor) -> None:
        self.loss = loss
        self.diverged |= not np.isfinite(loss)
        if self.replay.priorities is not None:
            # A step that has been overwritten since it was drawn must stay out of reach.
            kept = self.replay.steps["usable"][batch.places]
            self.replay.priorities.learn(batch.places[kept], td_errors.cpu().numpy()[kept])

    def _training_q(self, observations: torch.Tensor) -> torch.Tensor:
        if self.settings.network != "own":  # The built-in networks have only one mode.
            return self.online(observations)
        q = self.online.train()(observations)
        self.online.eval()
        return q

    def weights(self) -> dict[str, np.ndarray]:
        return weights_of(self.averaged)

    def snapshot(self) -> Tree:
        return {
            **{name: weights_of(network) for name, network in self._networks().items()},
            "optimiser": self.optimiser.snapshot(),
            "replay": self.replay.snapshot(),
            "env": self.env.snapshot(),  # type: ignore[attr-defined]
            "random": generator_state(self.random),
            "steps": self.steps,
            "learned_until": self.learned_until,
            "q": self.q,
            "loss": self.loss,
            **self._arrays(),
        }

    def restore(self, snapshot: Tree) -> None:
        for name, network in self._networks().items():
            set_weights(network, snapshot[name])
        move_towards(self.acting, self.online)
        self.optimiser.restore(snapshot["optimiser"])
        self.replay.restore(snapshot["replay"])
        self.env.restore(snapshot["env"])  # type: ignore[attr-defined]
        self.mask = self.env.slots.action_masks()  # type: ignore[attr-defined]
        set_generator(self.random, snapshot["random"])
        self.steps, self.loss = int(snapshot["steps"]), float(snapshot["loss"])
        fill(self._arrays(), snapshot)
        # Format 1 stored neither of these.
        self.learned_until = int(snapshot.get("learned_until", self.steps))
        self.q = snapshot["q"] if "q" in snapshot else q_values(self.acting, self.observations)

    def _networks(self) -> dict[str, nn.Module]:
        lagging = {"target": self.target, "averaged": self.averaged}
        own = {name: network for name, network in lagging.items() if network is not self.online}
        return {"online": self.online} | own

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
