"""The dense layers that end every built-in network."""

from torch import Tensor, nn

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
        out = self.layers(features)
        return duelling_q(out[:, :1], out[:, 1:]) if self.duelling else out
