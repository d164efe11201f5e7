"""Reading somebody's function, object, network or model as a policy, and saying how."""

from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from parqour.envs.answers import ambiguous
from parqour.envs.copies import copy_of
from parqour.envs.policy import Adapter
from parqour.envs.spaces import Batchable
from parqour.errors import InputError
from parqour.grading.adapters.networks import Network, TorchNetwork
from parqour.grading.adapters.options import Reading
from parqour.grading.adapters.sb3_models import Sb3Agent
from parqour.grading.adapters.trials import act_alike, better_scale, resets_each_episode
from parqour.worlds.kind import WorldKind

METHODS = ("act", "get_action", "select_action", "choose_action", "predict", "policy")
MEANINGS = {
    "actions": "giving actions",
    "values": "giving values, of which the largest is taken",
    "probabilities": "giving probabilities, by which actions are drawn",
    "logits": "giving logits, by whose softmax actions are drawn",
}


class Read(NamedTuple):
    policy: Adapter
    words: str
    fixed: bool = False  # Whether it is known to be a fixed map of the observation.


def described(words: str, policy: object) -> str:
    """Return a grade's `read_as`, once the policy has played and so shown what it returns."""
    said = [words]
    if isinstance(policy, Adapter):
        said.append(MEANINGS[policy.returns or "actions"])
        if policy.part is not None:
            said[-1] += f" (item {policy.part} of what it returns)"
        said += ["reset before each episode"] * policy.has_memory
        if policy.met_masks:
            said.append(f"{'with' if policy.masks else 'ignoring'} the env's action masks")
    return ", ".join(said) + "."


def method_of(agent: object) -> str | None:
    return next((name for name in METHODS if callable(getattr(agent, name, None))), None)


def from_function(
    function: Callable[..., Any], owner: Any, kind: WorldKind, reading: Reading
) -> Read:
    """The `owner` is the function itself, or the object whose method it is."""
    is_method = function is not owner
    words = (
        f"The method {getattr(function, '__name__', 'that acts')}" if is_method else "A function"
    )
    function, reset = copy_of((function, getattr(owner, "reset", None)))
    policy = _adapted(function, kind, reading, reading.scale, reading.masks)
    return Read(
        policy, words + _inputs(reading, reading.scale) + _resets(policy, reset, kind, reading)
    )


def from_module(module: Any, name: str | None, kind: WorldKind, reading: Reading) -> Read:
    """Read a PyTorch module by its method `name`, or else by `forward`, or else by how it acts."""
    import torch

    acts, has_forward = method_of(module), type(module).forward is not torch.nn.Module.forward
    if name is None and not (has_forward or acts):
        raise InputError(f"this module has no forward, nor any of {', '.join(METHODS)}.")
    chosen, copied = name or ("forward" if has_forward else str(acts)), copy_of(module)
    copied.eval()
    method, reset = (
        copied if chosen == "forward" else getattr(copied, chosen),
        getattr(copied, "reset", None),
    )
    if chosen != "forward":
        with suppress(InputError):  # Most such methods make their own tensors.
            read = from_function(method, copied, kind, reading)
            trial = deepcopy(read.policy)
            trial.reset()
            trial.answer(kind.play.sample.observations[:1], None)
            return read
    network = TorchNetwork(copied, method, kind.encoding.observations, len(kind.action_names()))
    read = from_network(network, f"A PyTorch module's {chosen}", kind, reading, reset)
    if name is None and has_forward and acts and reading.returns is None:
        try:
            own = from_module(module, acts, kind, reading).policy
        except InputError:
            return read
        if not act_alike(kind, read.policy, own):
            why = f"its method {acts} does not choose as its outputs would be read"
            raise ambiguous(why, f"module.{acts} for the agent", "returns=")
    return read


def from_network(
    network: Network,
    words: str,
    kind: WorldKind,
    reading: Reading,
    reset: Callable[[], object] | None = None,
) -> Read:
    masks = network.is_ours if reading.masks is None else reading.masks
    scale: int | None = reading.scale
    in_bytes = kind.encoding.observations.space.dtype == np.uint8
    if scale is None and in_bytes and network.takes_floats and not network.is_ours:
        policies = {top: _adapted(network, kind, reading, top, masks) for top in (1, 255)}
        for policy in policies.values():
            policy.reset_with = reset if callable(reset) and reading.reset is not False else None
        scale = better_scale(kind, policies)
    policy = _adapted(network, kind, reading, scale, masks)
    words += ", on one-hot states" * network.one_hot + _inputs(reading, scale)
    return Read(policy, words + _resets(policy, reset, kind, reading), network.is_ours)


def from_sb3(model: Any, kind: WorldKind, reading: Reading) -> Read:
    agent = Sb3Agent(model, kind, reading)
    masks = agent.is_maskable if reading.masks is None else reading.masks
    policy = kind.play.adapt(agent, masks=masks)
    policy.reset_with = agent.reset if agent.always_remembers else None
    return Read(policy, agent.description, agent.deterministic and not agent.always_remembers)


def _adapted(
    function: Callable[..., Any],
    kind: WorldKind,
    reading: Reading,
    scale: int | None,
    masks: bool | None,
) -> Adapter:
    if scale and kind.encoding.observations.space.dtype != np.uint8:
        raise InputError("scale: this world's observations are not planes or pictures of bytes.")

    def prepare(batch: Batchable) -> Batchable:
        batch = np.asarray(batch, np.float32) / (255 // scale) if scale else batch
        return reading.normalize.normalize_obs(batch) if reading.normalize else batch

    return kind.play.adapt(function, returns=reading.returns, masks=masks, prepare=prepare)


def _inputs(reading: Reading, scale: int | None) -> str:
    scaled = f", on floats from 0 to {scale}" if scale else ""
    return scaled + ", through VecNormalize" * bool(reading.normalize)


def _resets(policy: Adapter, reset: Any, kind: WorldKind, reading: Reading) -> str:
    """Give the policy its `reset()` if that begins an episode, or say that it is left out."""
    if not callable(reset):
        return ""
    policy.reset_with = reset
    if resets_each_episode(kind, policy) if reading.reset is None else reading.reset:
        return ""
    policy.reset_with = None
    return ", with its reset() never called"
