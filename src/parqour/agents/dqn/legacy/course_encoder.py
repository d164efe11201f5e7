"""The plain network's encoder for a course: convolutions close by, and a dense layer beyond."""

import numpy as np
import torch
from torch import Tensor, nn

from parqour.envs.layouts import EpisodeOptions
from parqour.worlds.course.layouts.factory import Factory
from parqour.worlds.course.rules.block_planes import planes_of
from parqour.worlds.course.rules.observe import FULL, PLANES, REWARD, describe_palette
from parqour.worlds.course.schema import View

CLOSE = View(ahead=4, behind=2, side=3)  # What the convolutions cover.
WARY = View(ahead=8, behind=2, side=4)  # Or, where a dead end can be deadly, this.
FAR_FEATURES = 96


def close_by(view: View, close: View = CLOSE) -> tuple[slice, slice]:
    """Return the rows and the columns of a view that are within `close` of the runner."""
    behind, side = min(view.behind, close.behind), min(view.side, close.side)
    rows = slice(view.behind - behind, view.behind + min(view.ahead, close.ahead) + 1)
    return rows, slice(view.side - side, view.side + side + 1)


def telling_planes(factory: Factory, options: EpisodeOptions) -> tuple[list[int], list[int]]:
    """Return the planes that can tell a learner anything: close by, and further off.

    Reading a plane takes most of a network's time, so those that stay blank are left out.
    """
    course, rules, moving = factory.course, factory.rules, factory.mover_levels > 0
    words = describe_palette(rules)
    grounded = np.bitwise_or.reduce(words[1])
    far = {name for index, name in enumerate(PLANES) if grounded >> 8 * index & FULL}
    if (
        options.shaping
        and not factory.draws_goal
        and not ((words[1] >> REWARD & FULL) % FULL).any()
    ):
        far.discard("reward")  # It shows only the last row, which shaping has accounted for.
    # A marked cell, unlike a line, has to be steered for.
    if course.checkpoint_cells or (not options.shaping and len(rules.checkpoints.each)):
        far.add("checkpoint")
    close = far | {"hazard"} | ({"drop"} if course.jumps else set())
    if moving:
        close |= {"drop", "next", "after_next"}
    if options.runners > 1:
        close.add("runners")
    added = range(len(PLANES), planes_of(factory).shape[0])
    return [*sorted(map(PLANES.index, close)), *added], sorted(map(PLANES.index, far))


class StoredCourseEncoder(nn.Module):
    """uint8 [batch, planes, rows, columns], centred on the runner -> [batch, features]."""

    close_planes: Tensor
    far_planes: Tensor

    def __init__(self, factory: Factory, options: EpisodeOptions) -> None:
        super().__init__()
        course, (_, rows, columns) = factory.course, planes_of(factory).shape
        close, far = telling_planes(factory, options)
        self.register_buffer("close_planes", torch.tensor(close), persistent=False)
        self.register_buffer("far_planes", torch.tensor(far), persistent=False)
        self.first_row = 0 if course.goes_north else course.view.behind
        self.rows, self.columns = close_by(course.view, WARY if factory.can_fail else CLOSE)
        if factory.can_fail:  # So wide a window is worth its time only where the runner can go.
            self.rows = slice(max(self.rows.start, self.first_row), self.rows.stop)

        size = [part.stop - part.start for part in (self.rows, self.columns)]
        # With an even size, the stride would leave the last row out.
        padding = [1 if length < 5 or length % 2 == 0 else 0 for length in size]
        self.close = nn.Sequential(
            nn.Conv2d(len(close), 16, 3, padding=(padding[0], padding[1])),
            nn.ReLU(),
            nn.Conv2d(16, 32, 3, stride=2, padding=(padding[0], padding[1])),
            nn.ReLU(),
        ).to(memory_format=torch.channels_last)
        self.far = nn.Linear(len(far) * (rows - self.first_row) * columns, FAR_FEATURES)
        self.features = self.close(torch.zeros(1, len(close), *size)).numel() + FAR_FEATURES

    def forward(self, planes: Tensor) -> Tensor:
        far = planes.index_select(1, self.far_planes)[:, :, self.first_row :].float().flatten(1)
        close = planes[:, :, self.rows, self.columns].index_select(1, self.close_planes)
        close = self.close(close.to(torch.float32, memory_format=torch.channels_last) / 128)
        # Scaling the weights is quicker than scaling a batch.
        far = nn.functional.linear(far, self.far.weight / FULL, self.far.bias).relu()
        return torch.cat([close.permute(0, 2, 3, 1).flatten(1), far], dim=1)
