"""The true returns of the episodes that a vector env is playing, for the training curves."""

from typing import Any

import numpy as np

from parqour._util.arrays import Bools, Floats
from parqour.agents.history import History, record


class EpisodeScores:
    def __init__(self, envs: int, history: History, most: int | None) -> None:
        """No more than `most` episodes are recorded."""
        self.history, self.most = history, most or np.inf
        self.totals = np.zeros((3, envs))  # Return, length and collisions.

    @property
    def are_enough(self) -> bool:
        return self.history.episodes >= self.most

    def add(self, reward: Floats, active: Bools, info: dict[str, Any]) -> None:
        self.totals[0] += info.get("true_reward", reward)
        self.totals[1] += active
        self.totals[2] += info.get("collisions", 0)

    def end(
        self, ended: Bools, info: dict[str, Any], step: int, epsilon: float, loss: float
    ) -> None:
        """Record those that ended, unless they began part of the way along."""
        for env in np.flatnonzero(ended & ~info.get("exploring", np.False_)):
            if not self.are_enough:
                total, length, collisions = self.totals[:, env].tolist()
                finished = "is_success" in info and bool(info["is_success"][env])
                figures = (total, int(length), finished, int(collisions), epsilon, loss)
                record(self.history.rows, self.history.tally, step, *figures)
        self.totals[:, ended] = 0
