"""Q-networks, sized from the observation. Each takes a batch just as the env gives it."""

import numpy as np
import torch
from torch import Tensor, nn

from parqour.agents.dqn.lookahead import LookAhead
from parqour.agents.dqn.targets import duelling_q
from parqour.agents.settings import DqnSettings
from parqour.sim.observe import PLANES
from parqour.tables.grid import per_cell
from parqour.worlds.course import Course, View
from parqour.worlds.grid import Grid
from parqour.worlds.reading import World

CLOSE = View(ahead=4, behind=2, side=3)  # What the course network's 3 x 3 convolutions cover.


class QNetwork(nn.Module):
    """An encoder, two dense layers and a head: observations -> Q, [batch, actions]."""

    def __init__(
        self, encoder: nn.Module, features: int, actions: int, settings: DqnSettings
    ) -> None:
        super().__init__()
        self.encoder, self.duelling = encoder, settings.duelling
        self.dense = nn.Sequential(
            nn.Linear(features, settings.hidden),
            nn.LayerNorm(settings.hidden),
            nn.ReLU(),
            nn.Linear(settings.hidden, settings.hidden),
            nn.ReLU(),
            nn.Linear(settings.hidden, actions + settings.duelling),
        )

    def forward(self, observations: Tensor) -> Tensor:
        out = self.dense(self.encoder(observations))
        return duelling_q(out[:, :1], out[:, 1:]) if self.duelling else out


class Convolutions(nn.Module):
    """uint8 [batch, planes, rows, columns] -> [batch, features], striding until that is small."""

    def __init__(self, planes: int, rows: int, columns: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        while len(layers) < 4 or rows * columns > 128:
            stride = 2 if rows * columns > (500 if not layers else 128) else 1
            layers += [nn.Conv2d(planes, 16, 3, stride, padding=1), nn.ReLU()]
            planes, rows, columns = 16, -(-rows // stride), -(-columns // stride)
        self.layers = nn.Sequential(*layers)
        self.features = planes * rows * columns

    def forward(self, planes: Tensor) -> Tensor:
        return self.layers(planes / 255).permute(0, 2, 3, 1).flatten(1)


class GridPicture(nn.Module):
    """A cell's number -> a picture of the map with the agent on it -> Convolutions."""

    map: Tensor

    def __init__(self, grid: Grid) -> None:
        super().__init__()
        rewards = per_cell(grid, grid.reward_of)
        planes = [
            np.zeros(grid.shape),  # The agent.
            per_cell(grid, lambda cell: cell.wall),
            per_cell(grid, lambda cell: cell.ends == "goal"),
            per_cell(grid, lambda cell: cell.ends == "fail"),
            (rewards - np.median(rewards)) / (np.ptp(rewards) or 1),
        ]
        picture = torch.tensor(np.stack(planes, axis=-1) * 255, dtype=torch.float32)
        self.register_buffer("map", picture, persistent=False)
        self.convolutions = Convolutions(len(planes), *grid.shape)
        self.features = self.convolutions.features

    def forward(self, cells: Tensor) -> Tensor:
        pictures = self.map.repeat(len(cells), 1, 1, 1)
        # Bright, or the one cell that differs between pictures is lost among the rest.
        pictures.flatten(1, 2)[torch.arange(len(cells)), cells, 0] = 255 * 10
        return self.convolutions(pictures.permute(0, 3, 1, 2))


class CourseEncoder(nn.Module):
    """Two 3 x 3 convolutions over the cells close by, beside a LookAhead over the whole view."""

    def __init__(self, view: View) -> None:
        super().__init__()
        behind, side = min(view.behind, CLOSE.behind), min(view.side, CLOSE.side)
        ahead = min(view.ahead, CLOSE.ahead)
        self.runner_row = view.behind
        self.rows = slice(view.behind - behind, view.behind + ahead + 1)
        self.columns = slice(view.side - side, view.side + side + 1)
        size = np.array([behind + 1 + ahead, 2 * side + 1])
        padding = int(size.min() < 5)
        self.close = nn.Sequential(
            nn.Conv2d(len(PLANES), 16, 3, padding=padding),
            nn.ReLU(),
            nn.Conv2d(16, 32, 3, padding=padding),
            nn.ReLU(),
        )
        self.far = LookAhead(len(PLANES), view.ahead + 1, 2 * view.side + 1)
        self.features = 32 * int(np.prod(size - 4 * (1 - padding))) + self.far.features

    def forward(self, planes: Tensor) -> Tensor:
        planes = planes.contiguous(memory_format=torch.channels_last)
        close = self.close(planes[:, :, self.rows, self.columns] / 128)
        far = self.far(planes[:, :, self.runner_row :])
        return torch.cat([close.permute(0, 2, 3, 1).flatten(1), far], dim=1)


def build_network(world: World, settings: DqnSettings) -> QNetwork:
    """Return a network whose first weights depend on the seed alone."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(settings.seed)
        encoder: GridPicture | CourseEncoder | Convolutions
        if not isinstance(world, Course):
            encoder = GridPicture(world)
        elif settings.network == "lookahead":
            encoder = CourseEncoder(world.view)
        else:
            encoder = Convolutions(len(PLANES), *world.view.shape)
        return QNetwork(encoder, encoder.features, len(world.actions), settings)


def q_values(network: nn.Module, observations: np.ndarray) -> np.ndarray:
    """Return Q, [batch, actions], without gradients."""
    device = next(network.parameters()).device
    with torch.inference_mode():
        return network(torch.as_tensor(observations, device=device)).cpu().numpy()
