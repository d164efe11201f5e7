"""The DQN's training loop: act, store, sample, work out targets, and descend."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from gymnasium.vector import VectorEnv
from torch import Tensor, nn

from parqour._util.serialisation import Tree, fill, generator_state, set_generator
from parqour.agents.dqn.loop_breaker import LoopBreaker
from parqour.agents.dqn.network import (
    as_tensor,
    choose_device,
    copy_weights,
    q_values,
    set_weights,
    weights_of,
)
from parqour.agents.dqn.optimiser import Optimiser
from parqour.agents.dqn.precision import training_dtype, working_in
from parqour.agents.dqn.replay import STEP, Replay, Transitions
from parqour.agents.dqn.scores import EpisodeScores
from parqour.agents.dqn.settings import DqnSettings
from parqour.agents.dqn.targets import LOSSES, NONE, epsilon_greedy, td_target, widened
from parqour.agents.history import History
from parqour.agents.schedules import linear_schedule
from parqour.mdp.mdp import masked_argmax


class DqnLearner:
    """Learns from a vector env with same-step autoreset.

    It uses `discount`, `active` and `action_mask` in `info`, where the env offers them.
    """

    def __init__(
        self,
        env: VectorEnv,
        network: nn.Module,
        settings: DqnSettings,
        loop_breaker: LoopBreaker | None = None,
    ) -> None:
        self.loop_breaker = loop_breaker
        self.env, self.settings, self.history = env, settings, History()
        self.device, self.dtype = choose_device(settings), training_dtype(settings)
        self.online = network.to(self.device)
        # Each of these is the online network itself, unless a setting needs it to lag behind.
        self.target, self.acting = (
            deepcopy(self.online).requires_grad_(False) if needed else self.online
            for needed in (settings.target_every, settings.overlap)
        )
        self.optimiser = Optimiser(self.online, settings.optimiser == "muon", self.dtype)
        self.random = np.random.default_rng([settings.seed, 1])
        self.observations, info = env.reset(seed=settings.seed)
        self.mask, self.q = info.get("action_mask"), self._q(self.observations)
        self.replay = Replay(
            settings.replay, self.observations, self.q.shape[1], settings.target_every > 0
        )
        self.scores = EpisodeScores(env.num_envs, self.history, settings.episodes)
        self.repeated = np.full(env.num_envs, NONE)
        # Some tasks need one action held for long, and others a short exact sequence.
        self.persistences = 1 - np.geomspace(
            1 - settings.persistence, 1 - settings.persistence_end, env.num_envs
        )
        self.steps = self.learned_until = 0
        self.loss, self.diverged = float("nan"), False

    @property
    def epsilon(self) -> float:
        return self.settings.epsilon_after(self.steps)

    def run(self) -> Iterator[None]:
        settings = self.settings
        with ThreadPoolExecutor(1, "learning", torch.set_num_threads, (1,)) as other_core:
            while self.steps < (settings.steps or np.inf) and not self.scores.are_enough:
                before = self.steps
                if settings.overlap:  # The two share no state until both are done.
                    learning = other_core.submit(self.learn, self.sample(), self.learning_rate)
                    self.act()
                    self.loss = learning.result()
                    copy_weights(self.acting, self.online)
                else:
                    self.act()
                    self.loss = self.learn(self.sample(), self.learning_rate)
                if settings.target_every and _times_due(before, self.steps, settings.target_every):
                    copy_weights(self.target, self.online)
                yield

    def act(self) -> None:
        """Take one epsilon-greedy step in every env, and store it."""
        settings, before, q = self.settings, self.observations, self.q
        envs, best = np.arange(len(q)), masked_argmax(q, self.mask)
        nudged = (
            q
            if self.loop_breaker is None
            else q + self.loop_breaker.of(before) * settings.reward_scale
        )
        actions, explored = epsilon_greedy(
            nudged, self.epsilon, self.repeated, self.random, self.mask
        )
        self.observations, reward, terminated, truncated, info = self.env.step(actions)
        self.mask, self.q = info.get("action_mask"), self._q(self.observations)
        self.diverged |= not np.isfinite(self.q).all()
        ended = terminated | truncated
        again = explored & ~ended & (self.random.random(len(q)) < self.persistences)
        self.repeated = np.where(again, actions, NONE)

        # The budget can run out partway through the envs; the rest are then left unlearned.
        active = info.get("active", np.ones(len(q), bool))
        usable = active & (active.cumsum() <= (settings.steps or np.inf) - self.steps)
        after, after_q, after_mask = self._after(truncated, info)
        steps = np.empty(len(q), STEP)
        steps["action"], steps["greedy"] = actions, actions == best
        scaled = settings.reward_scale * reward
        steps["reward"] = widened(scaled, q[envs, best], q[envs, actions], settings.gap_widening)
        steps["discount"] = settings.gamma * info.get("discount", 1) * ~terminated
        steps["value"] = after_q[envs, masked_argmax(after_q, after_mask)]
        steps["ended"], steps["usable"] = ended, usable
        self.replay.add(before, steps, after, after_mask)

        self.steps += int(usable.sum())
        self.scores.add(reward, usable, info)
        self.scores.end(ended & usable, info, self.steps, self.epsilon, self.loss)

    def _q(self, observations: np.ndarray) -> np.ndarray:
        with working_in(self.dtype):
            return q_values(self.acting, observations)

    def _after(
        self, truncated: np.ndarray, info: dict[str, Any]
    ) -> tuple[np.ndarray, np.ndarray, Any]:
        """Return where each step led, with its Q and mask. A truncated env has since restarted."""
        after, q = self.observations, self.q
        if truncated.any():
            final = np.stack(info["final_obs"][truncated])
            q = q.copy()
            q[truncated] = self._q(final)
            if self.settings.target_every:  # Nothing else reads the observations again.
                after = after.copy()
                after[truncated] = final
        # An episode's last mask is in `final_info`, which holds the others' present ones too.
        return after, q, info.get("final_info", info).get("action_mask")

    def sample(self) -> list[Transitions]:
        """Draw a batch from replay for each update that the steps since the last have earned."""
        settings = self.settings
        due = _times_due(self.learned_until, self.steps, settings.update_every)
        self.learned_until = self.steps
        ready = self.steps > settings.warmup and len(self.replay)
        batches = (
            self.replay.choose(settings.batch, self.random) for _ in range(due if ready else 0)
        )
        return [
            self.replay.transitions(one, settings.n_step, settings.trace_decay) for one in batches
        ]

    @torch.no_grad()
    def targets(self, batch: Transitions) -> Tensor:
        """Return y = r + discount max Q(s', .), by the stored values or by the target network."""
        reward, discount, stored = (as_tensor(array, self.device) for array in batch[2:5])
        if batch.next_observation is None or batch.next_mask is None:
            return reward + discount * stored
        after = as_tensor(batch.next_observation, self.device)
        next_q = self.target(after)
        chooser = self.online(after) if self.settings.double else next_q
        chooser = chooser.masked_fill(as_tensor(~batch.next_mask, self.device), -torch.inf)
        return td_target(reward, discount, chooser, next_q)

    def learn(self, batches: list[Transitions], rate: float) -> float:
        """Take one step of gradient descent on each batch's TD loss. Return the latest loss."""
        latest = self.loss
        for batch in batches:
            observation, action = (as_tensor(array, self.device) for array in batch[:2])
            with working_in(self.dtype):
                target, q = self.targets(batch), self.online.train()(observation)
            self.online.eval()
            loss = LOSSES[self.settings.loss](
                q.gather(1, action[:, None]).squeeze(1), target
            ).mean()
            self.optimiser.descend(loss, rate)
            if not np.isfinite(latest := loss.item()):
                self.diverged = True
        return latest

    @property
    def learning_rate(self) -> float:
        share = self.steps / self.settings.schedule_steps
        return linear_schedule(self.settings.learning_rate, self.settings.learning_rate_end, share)

    def start_from(self, weights: dict[str, np.ndarray]) -> None:
        for network in (self.online, self.target, self.acting):
            set_weights(network, weights)
        self.q = self._q(self.observations)

    def weights(self) -> dict[str, np.ndarray]:
        return weights_of(self.online)

    def snapshot(self) -> Tree:
        return {
            **{name: weights_of(network) for name, network in self._networks().items()},
            "optimiser": self.optimiser.snapshot(),
            "replay": self.replay.snapshot(),
            "env": self.env.unwrapped.snapshot(),  # type: ignore[attr-defined]
            "random": generator_state(self.random),
            "steps": self.steps,
            "learned_until": self.learned_until,
            "loss": self.loss,
            **self._arrays(),
        }

    def restore(self, snapshot: Tree) -> None:
        for name, network in self._networks().items():
            set_weights(network, snapshot[name])
        copy_weights(self.acting, self.online)
        self.optimiser.restore(snapshot["optimiser"])
        self.replay.restore(snapshot["replay"])
        env: Any = self.env.unwrapped
        env.restore(snapshot["env"])
        self.mask = env.slots.action_masks()
        set_generator(self.random, snapshot["random"])
        self.steps, self.learned_until = int(snapshot["steps"]), int(snapshot["learned_until"])
        self.loss = float(snapshot["loss"])
        fill(self._arrays(), snapshot)

    def _networks(self) -> dict[str, nn.Module]:
        lagging = {"target": self.target} if self.settings.target_every else {}
        return {"online": self.online} | lagging

    def _arrays(self) -> dict[str, np.ndarray]:
        return {
            "rows": self.history.rows,
            "tally": self.history.tally,
            "episodes": self.scores.totals,
            "observations": self.observations,
            "q": self.q,
            "repeated": self.repeated,
        }


def _times_due(before: int, after: int, every: int) -> int:
    return after // every - before // every
