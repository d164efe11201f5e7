"""Building a stored run's network as it was when it was trained."""

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from parqour.agents.dqn.defaults import seen_from_runner
from parqour.agents.dqn.encoders import Convolutions
from parqour.agents.dqn.head import Head
from parqour.agents.dqn.legacy.course_encoder import StoredCourseEncoder
from parqour.agents.dqn.legacy.lookahead import LookAheadNetwork
from parqour.agents.dqn.settings import DqnSettings
from parqour.worlds.course.layouts.factory import Factory
from parqour.worlds.course.schema import as_course
from parqour.worlds.kind import WorldKind

WIDEST_BOUND = 1e4  # An env that states a wider one means that there is none.


def stored_network(kind: WorldKind, settings: DqnSettings) -> nn.Module | None:
    """Return the run's network, or None if today's is the same."""
    (space, actions), name = kind.encoding.learner_spaces, settings.retired["network"]
    if name == "lookahead":
        return LookAheadNetwork(as_course(kind.world, "look ahead"), settings)
    if not isinstance(space, Box):
        return None
    encoder: StoredCourseEncoder | Convolutions | Rescaled
    if name == "plain" and (course := seen_from_runner(kind)):
        encoder = StoredCourseEncoder(Factory(course), settings.episode_options)
    elif len(space.shape) == 3 and space.dtype == np.uint8:
        encoder = Convolutions(
            space.shape, not kind.encoding.channels_first and space.shape[2] <= 4
        )
    else:
        encoder = Rescaled(space, settings.retired["rescale"])
    return nn.Sequential(encoder, Head(encoder.features, int(actions.n), settings))


class Mirrored(nn.Module):
    """The mean of Q for a view and for its mirror image."""

    def __init__(self, network: nn.Module, kind: WorldKind) -> None:
        super().__init__()
        self.network, self.actions = (
            network,
            list(as_course(kind.world, "mirror").mirrored_actions or ()),
        )

    def forward(self, planes: Tensor) -> Tensor:
        return (self.network(planes) + self.network(planes.flip(-1))[:, self.actions]) / 2


class Rescaled(nn.Module):
    """With `rescale`, a number that has two bounds goes from -2 to 2."""

    middle: Tensor
    unit: Tensor

    def __init__(self, space: Box, rescale: bool) -> None:
        super().__init__()
        low, high = (bound.astype(float).ravel() for bound in (space.low, space.high))
        bounded = rescale & (low < high) & (np.maximum(abs(low), abs(high)) < WIDEST_BOUND)
        low, high = np.where(bounded, low, -2), np.where(bounded, high, 2)
        for name, values in (("middle", (low + high) / 2), ("unit", (high - low) / 4)):
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32), persistent=False)
        self.features = len(low)

    def forward(self, observations: Tensor) -> Tensor:
        return (observations.reshape(len(observations), -1).float() - self.middle) / self.unit
