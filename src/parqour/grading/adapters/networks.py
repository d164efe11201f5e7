"""PyTorch modules and ONNX files as functions of a batch of arrays."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from parqour.envs.answers import as_array
from parqour.envs.spaces import Batchable, Observations
from parqour.errors import InputError, needing_extra


class Network:
    """States reach it as int64, or one-hot if it fails on those."""

    is_ours = False  # Parqour's own take bytes as they come, and obey masks.
    takes_floats = True

    def __init__(self, observations: Observations, actions: int) -> None:
        self.observations, self.one_hot = observations, False
        if isinstance(space := observations.space, spaces.Discrete):
            try:
                outputs = self(np.full(1, space.start))
                first = outputs[0] if isinstance(outputs, tuple) else outputs
                self.one_hot = as_array(first).shape == (actions,)
            except Exception:
                self.one_hot = True

    def __call__(self, batch: Batchable) -> Any:
        space = self.observations.space
        if self.one_hot:
            return self.run(np.array([spaces.flatten(space, one) for one in batch], np.float32))
        if isinstance(space, spaces.Discrete):
            return self.run(np.asarray(batch, np.int64))
        return self.run(np.array([*map(self.observations.as_array, batch)], float))

    def run(self, inputs: np.ndarray) -> Any:
        raise NotImplementedError


class TorchNetwork(Network):
    """A module, or one of its methods."""

    def __init__(self, module: Any, method: Callable[..., Any], *given: Any) -> None:
        self.module, self.method = module, method
        self.is_ours = getattr(module, "takes_bytes", False)
        super().__init__(*given)

    def run(self, inputs: np.ndarray) -> Any:
        import torch

        weight = next(self.module.parameters(), torch.zeros(()))
        dtype = weight.dtype if inputs.dtype.kind == "f" else None
        with torch.no_grad():
            return self.method(torch.tensor(inputs, dtype=dtype, device=weight.device))


class OnnxNetwork(Network):
    def __init__(self, path: Path, *given: Any) -> None:
        with needing_extra("onnx"):
            import onnxruntime

        try:
            # Read from its bytes, a model cannot name other files.
            self.session = onnxruntime.InferenceSession(
                path.read_bytes(), providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # Its errors have no class in common.
            raise InputError(f"this is no ONNX model: {error!s:.200}") from None
        self.input = self.session.get_inputs()[0]
        name = self.input.type.removeprefix("tensor(")[:-1]
        self.dtype = np.dtype({"float": "float32"}.get(name, name))
        self.takes_floats = self.dtype.kind == "f"
        self.is_ours = self.session.get_modelmeta().producer_name == "Parqour"
        self.needs_visits = "view.visits" in self.session.get_modelmeta().custom_metadata_map
        super().__init__(*given)

    def __deepcopy__(self, _: object) -> "OnnxNetwork":
        return self

    def run(self, inputs: np.ndarray) -> Any:
        outputs = self.session.run(None, {self.input.name: inputs.astype(self.dtype)})
        return tuple(outputs) if len(outputs) > 1 else outputs[0]
