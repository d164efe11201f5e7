"""Other libraries' models as functions of a batch of the env's own observations."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from parqour.arrays import Bools
from parqour.errors import InputError, needing_extra
from parqour.worlds.spaces import Batchable, Observations


class Sb3Agent:
    """The deterministic policy of a Stable-Baselines3 model, or of one with its interface."""

    def __init__(self, model: Any, space: Space, actions: int) -> None:
        self.model, self.space, self.state = model, space, None
        theirs = model.observation_space
        self._flattens = theirs.shape != space.shape and theirs == spaces.flatten_space(space)
        fits = self._flattens or sorted(theirs.shape or ()) == sorted(space.shape or ())
        if isinstance(theirs, spaces.Discrete):
            fits = theirs == space
        if not fits or getattr(model.action_space, "n", None) != actions:
            raise InputError(
                f"the model does not fit the world: it takes {theirs!s:.80} and chooses from "
                f"{model.action_space!s:.40}, and here those are {space!s:.80} and {actions}."
            )
        self._normaliser = getattr(model, "get_vec_normalize_env", lambda: None)()

    def __call__(self, batch: Any, action_mask: Bools | None = None) -> Any:
        if self._flattens:
            batch = np.array([spaces.flatten(self.space, one) for one in batch])
        elif isinstance(self.space, spaces.Dict):
            batch = {key: np.array([one[key] for one in batch]) for key in self.space}
        if self._normaliser is not None:
            batch = self._normaliser.normalize_obs(batch)
        masks = {"action_masks": action_mask} if "Maskable" in type(self.model).__name__ else {}
        actions, self.state = self.model.predict(batch, self.state, deterministic=True, **masks)
        return actions


class RecurrentSb3Agent(Sb3Agent):
    def reset(self) -> None:
        self.state = None

    def __deepcopy__(self, _: object) -> "RecurrentSb3Agent":
        """Each runner in a race needs a memory of its own, but not a model."""
        return RecurrentSb3Agent(self.model, self.space, self.model.action_space.n)


def from_sb3(model: Any, space: Space, actions: int) -> Sb3Agent:
    recurrent = hasattr(getattr(model, "policy", model), "lstm_actor")
    return (RecurrentSb3Agent if recurrent else Sb3Agent)(model, space, actions)


class ModuleAgent:
    """A `torch.nn.Module`, in evaluation mode. Its first output counts.

    With `scaled`, bytes reach it as floats from 0 to 1. States are int64, or one-hot if it fails
    on those.
    """

    def __init__(self, module: Any, observations: Observations, actions: int, scaled: bool) -> None:
        self.module, self.observations, self.scaled = module, observations, scaled
        self._one_hot = False
        if isinstance(space := observations.space, spaces.Discrete):
            try:
                self._one_hot = self(np.full(1, space.start)).shape not in ((1,), (1, actions))
            except (RuntimeError, IndexError):
                self._one_hot = True
        if hasattr(module, "reset"):
            self.reset = module.reset

    def __call__(self, batch: Batchable) -> Any:
        import torch

        space = self.observations.space
        if self._one_hot:
            batch = [spaces.flatten(space, one) for one in batch]
        elif not isinstance(space, spaces.Box | spaces.Discrete):
            batch = [*map(self.observations.as_array, batch)]
        weight = next(self.module.parameters(), torch.zeros(()))
        inputs = torch.tensor(np.asarray(batch), device=weight.device)
        if self._one_hot or not isinstance(space, spaces.Discrete):
            inputs = inputs.to(weight.dtype) / (255 if self.scaled else 1)
        modes = {part: part.training for part in self.module.modules()}
        try:
            with torch.no_grad():
                outputs = self.module.eval()(inputs)
        finally:
            for part, training in modes.items():
                part.training = training
        outputs = outputs[0] if isinstance(outputs, tuple) else outputs
        return getattr(outputs, "probs", outputs)


def from_onnx(path: Path, observations: Observations) -> Callable[[Batchable], Any]:
    with needing_extra("onnx"):
        import onnxruntime

    try:
        # Read from its bytes, a model cannot name other files.
        session = onnxruntime.InferenceSession(
            path.read_bytes(), providers=["CPUExecutionProvider"]
        )
    except Exception as error:  # Its errors have no class in common.
        raise InputError(f"this is no ONNX model: {error!s:.200}") from None
    wanted = session.get_inputs()[0]
    kind = {"float": "float32"}.get(name := wanted.type.removeprefix("tensor(")[:-1], name)

    def run(batch: Batchable) -> Any:
        inputs = np.array([*map(observations.as_array, batch)], kind)
        return session.run(None, {wanted.name: inputs})[0]

    return run
