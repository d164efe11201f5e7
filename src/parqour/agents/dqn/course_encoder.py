"""The encoder for a course: convolutions close by, and a dense layer over the whole view."""

import numpy as np
import torch
from torch import Tensor, nn

from parqour.sim.block_planes import planes_of
from parqour.sim.layouts.factory import Factory
from parqour.sim.observe import FULL, LEVEL, PLANES, RAISED, UNSAFE, describe_palette

WINDOW = 11  # The convolutions cover so many rows and columns: enough to see where a pad lands.
FAR_FEATURES = 64
RISE, DROP, HAZARD, CHECKPOINT, REWARD, RUNNERS, NEXT, AFTER_NEXT = range(len(PLANES))


def inputs_of(factory: Factory, races: bool) -> tuple[list[int], list[tuple[int, int]]]:
    """Return the planes that are read as amounts, and the (plane, byte) pairs read as yes or no.

    The bytes of the last two standard planes are codes, so each that the course has gets an input.
    """
    added = range(len(PLANES), planes_of(factory).shape[0])
    amounts = [RISE, DROP, HAZARD, CHECKPOINT, REWARD, *[RUNNERS] * races, *added]
    flags = [(RISE, 0), (DROP, FULL), (HAZARD, FULL)]
    flags += [(added[-1], 0)] if factory.course.view.visits else []
    words = describe_palette(factory.rules)
    for plane in (NEXT, AFTER_NEXT):
        codes = set(np.unique(words >> 8 * plane & FULL).tolist()) - {0}
        codes |= {UNSAFE, LEVEL, RAISED} if factory.mover_levels else set()
        flags += [(plane, code) for code in sorted(codes)]
    return amounts, flags


def _window(size: int, runner: int) -> slice:
    """Return WINDOW places of `size`, as nearly centred on the runner as they can be."""
    first = max(0, min(runner - WINDOW // 2, size - WINDOW))
    return slice(first, min(size, first + WINDOW))


class CourseEncoder(nn.Module):
    """uint8 [batch, planes, rows, columns], round the runner -> [batch, features]."""

    amounts: Tensor
    flag_planes: Tensor
    flag_bytes: Tensor
    units: Tensor

    def __init__(self, factory: Factory, races: bool) -> None:
        super().__init__()
        view, (amounts, flags) = factory.course.view, inputs_of(factory, races)
        planes, codes = torch.tensor(flags).T
        buffers = {"amounts": torch.tensor(amounts), "flag_planes": planes}
        for name, values in (buffers | {"flag_bytes": codes.byte()[:, None, None]}).items():
            self.register_buffer(name, values, persistent=False)
        rows, columns = view.window
        self.rows, self.columns = _window(rows, view.behind), _window(columns, view.side)
        size = [part.stop - part.start for part in (self.rows, self.columns)]
        # With an even size, the stride would leave the last row out.
        down, across = (int(length < 5 or length % 2 == 0) for length in size)
        channels = len(amounts) + len(flags)
        self.close = nn.Sequential(
            nn.Conv2d(channels, 16, 3, padding=(down, across)),
            nn.ReLU(inplace=True),
            nn.Conv2d(16, 32, 3, stride=2, padding=(down, across)),
            nn.ReLU(inplace=True),
        ).to(memory_format=torch.channels_last)
        self.far = nn.Linear(len(amounts) * rows * columns, FAR_FEATURES)
        self.features = self.close(torch.zeros(1, channels, *size)).numel() + FAR_FEATURES
        units = torch.tensor([1 / 128] * len(amounts) + [1.0] * len(flags))
        self.register_buffer("units", units[:, None, None], persistent=False)

    def forward(self, planes: Tensor) -> Tensor:
        amounts = planes.index_select(1, self.amounts)
        near = planes[:, :, self.rows, self.columns].contiguous()
        flags = near.index_select(1, self.flag_planes) == self.flag_bytes
        close = torch.cat([amounts[:, :, self.rows, self.columns], flags.byte()], dim=1)
        close = close.to(torch.float32, memory_format=torch.channels_last).mul_(self.units)
        # Scaling the weights is quicker than scaling a batch.
        far = nn.functional.linear(
            amounts.flatten(1).float(), self.far.weight / FULL, self.far.bias
        )
        return torch.cat([self.close(close).permute(0, 2, 3, 1).flatten(1), far.relu()], dim=1)
