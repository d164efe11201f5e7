"""Q-networks, sized from the observation. Each takes a batch just as the env gives it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from gymnasium import Space, spaces
from torch import Tensor, nn

from parqour.agents.dqn.course_encoder import CourseEncoder
from parqour.agents.dqn.courses import other_courses
from parqour.agents.dqn.defaults import seen_from_runner
from parqour.agents.dqn.encoders import Convolutions, GridPicture, Standardised, StateEmbedding
from parqour.agents.dqn.head import Head
from parqour.agents.dqn.settings import DqnSettings
from parqour.errors import InputError
from parqour.worlds.course.layouts.factory import Factory
from parqour.worlds.kind import WorldKind

AT_ONCE = 256  # Observations. More no longer fit in the processor's cache.
SMALLEST_PICTURE = 3 * 16 * 16  # Fewer bytes, such as MiniGrid's, are codes and not colours.


class UserNetwork(nn.Module):
    """A user's own module. Pictures reach it as floats from 0 to 1, and state numbers as int64."""

    updates: Tensor

    def __init__(self, module: nn.Module, actions: int) -> None:
        super().__init__()
        self.module, self.actions = module, actions
        self.register_buffer("updates", torch.zeros((), dtype=torch.int64))

    def forward(self, observations: Tensor) -> Tensor:
        if observations.dtype == torch.uint8:
            observations = observations.contiguous() / 255
        elif observations.ndim > 1:
            observations = observations.float()
        with torch.random.fork_rng(devices=[], enabled=self.training):
            if self.training:  # Dropout then repeats, in a second run and in a resumed one.
                torch.default_generator.manual_seed(int(self.updates.add_(1)))
            return self.module(observations)

    def check(self, space: Space) -> None:
        given = np.zeros((2, *(space.shape or ())), space.dtype)
        wanted = f"It should map a batch of {list(given.shape)} to Q-values of [2, {self.actions}]."
        if not list(self.parameters()):
            raise InputError(f"network: it has no parameters to train. {wanted}")
        try:
            shape = q_values(self.eval(), given).shape
        except (RuntimeError, IndexError, TypeError, AttributeError) as error:
            raise InputError(f"network: it fails on an observation: {error}. {wanted}") from error
        if shape != (2, self.actions):
            raise InputError(f"network: it returns {list(shape)}. {wanted}")


def build_network(
    kind: WorldKind, settings: DqnSettings, own: nn.Module | None = None
) -> nn.Module:
    """Return a network whose first weights depend on the seed alone, or wrap the user's `own`."""
    if (own is None) == (settings.network == "own"):
        raise InputError(
            "this run's network is its owner's. Pass the module in from Python, as network=..."
            if own is None
            else "this run has a built-in network. Leave network= out."
        )
    space, actions = kind.encoding.learner_spaces[0], int(kind.encoding.learner_spaces[1].n)
    if own is not None:
        wrapped = UserNetwork(own, actions)
        wrapped.check(space)
        return wrapped
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(settings.seed)
        if settings.retired:
            from parqour.agents.dqn.legacy.networks import stored_network

            if (stored := stored_network(kind, settings)) is not None:
                return stored.eval()
        encoder = _encoder_for(kind, settings)
        return nn.Sequential(encoder, Head(encoder.features, actions, settings)).eval()


def _encoder_for(
    kind: WorldKind, settings: DqnSettings
) -> CourseEncoder | GridPicture | StateEmbedding | Convolutions | Standardised:
    space = kind.encoding.learner_spaces[0]
    if (course := seen_from_runner(kind)) is not None:
        courses = [course, *other_courses(kind, settings)]
        return CourseEncoder([*map(Factory, courses)], races=settings.runners > 1)
    if (planes := kind.encoding.map_planes()) is not None:
        return GridPicture(planes)
    if isinstance(space, spaces.Discrete):
        return StateEmbedding(int(space.start), int(space.n), settings.hidden)
    assert isinstance(space, spaces.Box)
    is_picture = len(space.shape) == 3 and space.dtype == np.uint8
    if is_picture and math.prod(space.shape) >= SMALLEST_PICTURE:
        return Convolutions(space.shape, not kind.encoding.channels_first and space.shape[2] <= 4)
    return Standardised(math.prod(space.shape))


@contextmanager
def tuned_torch(settings: DqnSettings) -> Iterator[None]:
    """The built-in networks are fastest on one thread. A user's own gets PyTorch as it is."""
    threads = torch.get_num_threads()
    torch.set_num_threads(threads if settings.network == "own" else 1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def q_values(network: nn.Module, observations: np.ndarray, at_once: int = AT_ONCE) -> np.ndarray:
    """Return Q, [batch, actions], without gradients."""
    device = next(network.parameters()).device
    with torch.no_grad():
        parts = as_tensor(observations, device).split(at_once)
        return torch.cat([*map(network, parts)]).cpu().numpy()


@torch.no_grad()
def copy_weights(network: nn.Module, source: nn.Module) -> None:
    if network is not source:
        for mine, theirs in zip(network.parameters(), source.parameters(), strict=True):
            mine.copy_(theirs)
        for buffer, original in zip(network.buffers(), source.buffers(), strict=True):
            buffer.copy_(original)


def as_tensor(array: np.ndarray, device: torch.device) -> Tensor:
    """Not every device has 64-bit floats."""
    return torch.as_tensor(
        array, dtype=torch.float32 if array.dtype == float else None, device=device
    )


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    tensors = network.state_dict().items()
    return {name: np.array(tensor.cpu().numpy(), order="C") for name, tensor in tensors}


def set_weights(network: nn.Module, weights: dict[str, np.ndarray]) -> None:
    try:
        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    except RuntimeError as error:
        detail = str(error).splitlines()[-1].strip()
        raise InputError(f"the policy does not fit the world's network: {detail:.200}") from None


def choose_device(settings: DqnSettings) -> torch.device:
    """The built-in networks are small, and no device has been measured faster on them."""
    name: str = (
        "cpu" if settings.device == "auto" and settings.network != "own" else settings.device
    )
    present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(device for device, here in present.items() if here)
    if not present[name]:
        raise InputError(f"device: PyTorch finds no {name} device here. Use --device cpu.")
    if name == "cuda":
        torch.backends.cudnn.deterministic = True  # One seed gives one run.
    return torch.device(name)
