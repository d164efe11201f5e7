"""The encoder for a course: convolutions close by, and a summary of each row and column."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from parqour.agents.dqn.precision import working_dtype
from parqour.worlds.course.layouts.factory import Factory
from parqour.worlds.course.rules.block_planes import planes_of
from parqour.worlds.course.rules.observe import (
    FULL,
    LEVEL,
    PLANES,
    RAISED,
    UNSAFE,
    describe_palette,
)

WINDOW = 11  # The convolutions cover so many rows and columns: enough to see where a pad lands.
LAYERS, CHANNELS = 4, 32  # Each layer lets a value take account of one more step of a route.
LINE_FEATURES = 16
UNIT = 1 / 128  # Of a byte.
RISE, DROP, HAZARD, CHECKPOINT, REWARD, RUNNERS, NEXT, AFTER_NEXT = range(len(PLANES))


def inputs_of(factories: Sequence[Factory], races: bool) -> tuple[list[int], list[tuple[int, int]]]:
    """Return the planes that are read as amounts, and the (plane, byte) pairs read as yes or no.

    The bytes of the last two standard planes are codes, so each that a course has gets an input.
    """
    factory = factories[0]
    added = range(len(PLANES), planes_of(factory).shape[0])
    amounts = [RISE, DROP, HAZARD, CHECKPOINT, REWARD, *[RUNNERS] * races, *added]
    flags = [(RISE, 0), (DROP, FULL), (HAZARD, FULL)]
    flags += [(added[-1], 0)] if factory.course.view.visits else []
    words = np.concatenate([describe_palette(one.rules).ravel() for one in factories])
    for plane in (NEXT, AFTER_NEXT):
        codes = set(np.unique(words >> 8 * plane & FULL).tolist()) - {0}
        codes |= {UNSAFE, LEVEL, RAISED} if any(one.mover_levels for one in factories) else set()
        flags += [(plane, code) for code in sorted(codes)]
    return amounts, flags


def _window(size: int, runner: int) -> slice:
    """Return WINDOW places of `size`, as nearly centred on the runner as they can be."""
    first = max(0, min(runner - WINDOW // 2, size - WINDOW))
    return slice(first, min(size, first + WINDOW))


def _convolutions(channels: int, size: list[int]) -> nn.Sequential:
    """Each takes a cell off every side, until three are left."""
    layers: list[nn.Module] = []
    for _ in range(LAYERS):
        down, across = (int(length < 5) for length in size)
        layers += [nn.Conv2d(channels, CHANNELS, 3, padding=(down, across)), nn.ReLU(inplace=True)]
        channels, size = CHANNELS, [length - 2 * (length >= 5) for length in size]
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)


class CourseEncoder(nn.Module):
    """uint8 [batch, planes, rows, columns], round the runner -> [batch, features].

    Beyond the convolutions' window, one dense layer reads every row of the view, and another every
    column. So where a gap is in a far wall is learned once, and not for each distance.
    """

    amounts: Tensor
    flag_planes: Tensor
    flag_bytes: Tensor
    units: Tensor

    def __init__(self, factories: Sequence[Factory], races: bool) -> None:
        super().__init__()
        view, (amounts, flags) = factories[0].course.view, inputs_of(factories, races)
        self.inputs = [*amounts, *flags]  # What each channel of the first convolution reads.
        planes, codes = torch.tensor(flags).T
        buffers = {
            "amounts": torch.tensor(amounts),
            "flag_planes": planes,
            "flag_bytes": codes.byte()[:, None, None],
            "units": torch.tensor([UNIT] * len(amounts) + [1.0] * len(flags))[:, None, None],
        }
        for name, values in buffers.items():
            self.register_buffer(name, values, persistent=False)
        rows, columns = view.window
        self.rows, self.columns = _window(rows, view.behind), _window(columns, view.side)
        size = [part.stop - part.start for part in (self.rows, self.columns)]
        self.close = _convolutions(len(self.units), size)
        self.each_row = nn.Linear(len(amounts) * columns, LINE_FEATURES)
        self.each_column = nn.Linear(len(amounts) * rows, LINE_FEATURES)
        close = self.close(torch.zeros(1, len(self.units), *size)).numel()
        self.features = close + LINE_FEATURES * (rows + columns)

    def forward(self, planes: Tensor) -> Tensor:
        # Bytes are converted once, and are rearranged only where PyTorch is quick at it.
        dtype = working_dtype(planes)
        near = planes[:, :, self.rows, self.columns].contiguous()
        flags = near.index_select(1, self.flag_planes) == self.flag_bytes
        close = torch.cat([near.index_select(1, self.amounts), flags.byte()], dim=1)
        close = close.to(dtype).mul_(self.units.to(dtype))
        close = self.close(close.contiguous(memory_format=torch.channels_last))
        whole = planes.index_select(1, self.amounts).transpose(1, 2).contiguous().to(dtype)
        rows, columns = (
            whole.flatten(2),
            whole.flatten(1, 2),
        )  # [batch, rows, .], [batch, ., columns]
        # Scaling the weights is quicker than scaling a batch.
        rows = nn.functional.linear(rows, UNIT * self.each_row.weight, self.each_row.bias)
        weights = (UNIT * self.each_column.weight).to(dtype).expand(planes.shape[0], -1, -1)
        columns = torch.baddbmm(self.each_column.bias[:, None], weights, columns)
        parts = close.permute(0, 2, 3, 1), rows.relu(), columns.relu()
        return torch.cat([part.flatten(1) for part in parts], dim=1)
