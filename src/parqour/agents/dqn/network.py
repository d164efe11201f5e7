"""Q-networks, sized from the observation. Each takes a batch just as the env gives it."""

import math

import numpy as np
import torch
from gymnasium import Space, spaces
from torch import Tensor, nn

from parqour.agents.dqn.cheapest_paths import AHEAD
from parqour.agents.dqn.encoders import Convolutions, Flatten, GridPicture, StateEmbedding
from parqour.agents.dqn.lookahead import LookAhead
from parqour.agents.dqn.settings import DqnSettings
from parqour.agents.dqn.targets import duelling_q
from parqour.errors import InputError
from parqour.kinds.base import WorldKind
from parqour.sim.observe import PLANES
from parqour.worlds.course import COMMANDS, Course, View
from parqour.worlds.reading import World

CLOSE = View(ahead=4, behind=2, side=3)  # What the course network's 3 x 3 convolutions cover.
LEAN = 0.6  # How much of a path's extra cost is charged to the actions that set off on it.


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


class CourseNetwork(nn.Module):
    """Two 3 x 3 convolutions over the cells close by, beside a LookAhead over the whole view.

    Q(a) = -(the cheapest path's cost) - LEAN (the extra cost of a's path) + head_share head(a)
    """

    lean: Tensor

    def __init__(self, course: Course, settings: DqnSettings) -> None:
        super().__init__()
        view, actions = course.view, len(course.actions)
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
        ).to(memory_format=torch.channels_last)
        self.far = LookAhead(len(PLANES), view.ahead + 1)
        features = 32 * int(np.prod(size - 4 * (1 - padding))) + self.far.features
        self.head, self.head_share = Head(features, actions, settings), settings.head_share
        self.register_buffer("lean", -LEAN * _directions_taken(course))

    def forward(self, planes: Tensor) -> Tensor:
        planes = planes.contiguous(memory_format=torch.channels_last)
        close = self.close(planes[:, :, self.rows, self.columns] / 128)
        far, value = self.far(planes[:, :, self.runner_row :])
        head = self.head(torch.cat([close.permute(0, 2, 3, 1).flatten(1), far], dim=1))
        return value + far[:, :3] @ self.lean + self.head_share * head


def _directions_taken(course: Course) -> Tensor:
    """Return [west, ahead or east, actions]: 1 where an action's first command goes that way."""
    taken = torch.zeros(3, len(course.actions))
    for index, action in enumerate(course.actions):
        east, _, south = COMMANDS[course.commands_of(action)[0]]
        taken[AHEAD + east, index] = east != 0 or south > 0
    return taken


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
    kind: WorldKind[World], settings: DqnSettings, own: nn.Module | None = None
) -> nn.Module:
    """Return a network whose first weights depend on the seed alone, or wrap the user's `own`."""
    if (own is None) == (settings.network == "own"):
        raise InputError(
            "this run's network is its owner's. Pass the module in from Python, as network=..."
            if own is None
            else "this run has a built-in network. Leave network= out."
        )
    space, actions = kind.learner_spaces[0], int(kind.learner_spaces[1].n)
    if own is not None:
        wrapped = UserNetwork(own, actions)
        wrapped.check(space)
        return wrapped
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(settings.seed)
        if settings.network == "lookahead":
            return CourseNetwork(kind.as_course("look ahead"), settings).eval()
        encoder: GridPicture | StateEmbedding | Convolutions | Flatten
        shape = space.shape or ()
        if (planes := kind.map_planes()) is not None:
            encoder = GridPicture(planes)
        elif isinstance(space, spaces.Discrete):
            encoder = StateEmbedding(int(space.start), int(space.n), settings.hidden)
        elif len(shape) == 3 and space.dtype == np.uint8:
            encoder = Convolutions(shape, planes_last=not kind.observes_planes and shape[2] <= 4)
        else:
            encoder = Flatten(math.prod(shape))
        return nn.Sequential(encoder, Head(encoder.features, actions, settings)).eval()


def q_values(network: nn.Module, observations: np.ndarray) -> np.ndarray:
    """Return Q, [batch, actions], without gradients."""
    device = next(network.parameters()).device
    with torch.no_grad():
        return network(as_tensor(observations, device)).cpu().numpy()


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
