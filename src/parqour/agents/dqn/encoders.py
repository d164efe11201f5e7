"""Each kind of observation -> [batch, features]."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from parqour._util.arrays import Floats

FURTHEST = 5  # Deviations from the mean, as a number that has seldom changed has almost none.


class Convolutions(nn.Module):
    """For pictures with values from 0 to 255. It strides until what is left is small."""

    def __init__(self, shape: Sequence[int], planes_last: bool = False) -> None:
        super().__init__()
        self.planes_last = planes_last
        planes, rows, columns = np.roll(shape, int(planes_last)).tolist()
        layers: list[nn.Module] = []
        while len(layers) < 4 or rows * columns > 128:
            stride = 2 if rows * columns > (500 if not layers else 128) else 1
            layers += [nn.Conv2d(planes, 16, 3, stride, padding=1), nn.ReLU()]
            planes, rows, columns = 16, -(-rows // stride), -(-columns // stride)
        self.layers = nn.Sequential(*layers).to(memory_format=torch.channels_last)
        self.features = planes * rows * columns

    def forward(self, pictures: Tensor) -> Tensor:
        pictures = pictures.permute(0, 3, 1, 2) if self.planes_last else pictures
        return self.layers(pictures / 255).permute(0, 2, 3, 1).flatten(1)


class GridPicture(nn.Module):
    """A cell's number -> a picture of the map with the agent on it -> Convolutions."""

    map: Tensor

    def __init__(self, planes: Floats) -> None:
        """`planes` is [rows, columns, planes], and one for the agent goes before them."""
        super().__init__()
        picture = torch.tensor(np.pad(planes, ((0, 0), (0, 0), (1, 0))) * 255, dtype=torch.float32)
        self.register_buffer("map", picture, persistent=False)
        self.convolutions = Convolutions(picture.shape, planes_last=True)
        self.features = self.convolutions.features

    def forward(self, cells: Tensor) -> Tensor:
        # A batch repeats its cells, so draw each once.
        cells, which = cells.unique(return_inverse=True)
        pictures = self.map.repeat(len(cells), 1, 1, 1)
        # Bright, or the one cell that differs between pictures is lost among the rest.
        pictures.flatten(1, 2)[torch.arange(len(cells)), cells, 0] = 255 * 10
        return self.convolutions(pictures).index_select(0, which)


class StateEmbedding(nn.Module):
    """For a state's number."""

    def __init__(self, first: int, count: int, features: int) -> None:
        super().__init__()
        self.first, self.features = first, features
        self.embedding = nn.Embedding(count, features)

    def forward(self, states: Tensor) -> Tensor:
        return self.embedding(states - self.first)


class Standardised(nn.Module):
    """For any other array: (x - mean) / deviation, by the statistics of all training batches."""

    mean: Tensor
    variance: Tensor
    batches: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.features = features
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("variance", torch.ones(features))
        self.register_buffer("batches", torch.zeros(()))

    def forward(self, observations: Tensor) -> Tensor:
        x = observations.reshape(observations.shape[0], self.features).float()
        if self.training:
            share = 1 / self.batches.add_(1)
            self.mean.lerp_(x.mean(dim=0), share)
            self.variance.lerp_((x - self.mean).square().mean(dim=0), share)
        return ((x - self.mean) * (self.variance + 1e-8).rsqrt()).clamp(-FURTHEST, FURTHEST)
