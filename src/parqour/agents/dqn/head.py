"""The dense layers that end every built-in network."""

import torch
from torch import Tensor, nn

from parqour.agents.dqn.precision import working_in
from parqour.agents.dqn.settings import DqnSettings
from parqour.agents.dqn.targets import duelling_q


class Head(nn.Module):
    """Two dense layers: [batch, features] -> Q, [batch, actions]."""

    def __init__(self, features: int, actions: int, settings: DqnSettings) -> None:
        super().__init__()
        self.duelling = settings.duelling
        last = nn.Linear(settings.hidden, actions + settings.duelling)
        last.weight.data *= 0.1  # So that no action starts as a strong favourite.
        self.layers = nn.Sequential(
            nn.Linear(features, settings.hidden),
            nn.LayerNorm(settings.hidden),
            nn.ReLU(),
            nn.Linear(settings.hidden, settings.hidden),
            nn.ReLU(),
            last,
        )

    def forward(self, features: Tensor) -> Tensor:
        *hidden, last = self.layers
        for layer in hidden:
            features = layer(features)
        with working_in(torch.float32):  # Close Q-values would round to the same number.
            out = last(features.float())
        return duelling_q(out[:, :1], out[:, 1:]) if self.duelling else out
