"""PyTorch's fused Adam (Kingma and Ba, 2015), without the optimiser class's slow import."""

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from parqour.states import Tree

_CONSTANTS = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.0}


class Adam:
    def __init__(self, network: nn.Module) -> None:
        self.weights: list[Tensor] = [p for p in network.parameters() if p.requires_grad]
        self.memory = {
            "mean": [torch.zeros_like(weight) for weight in self.weights],
            "square": [torch.zeros_like(weight) for weight in self.weights],
            "count": [torch.zeros((), device=weight.device) for weight in self.weights],
        }

    def descend(self, loss: Tensor, rate: float) -> None:
        for weight in self.weights:
            weight.grad = None
        loss.backward()
        gradients = [torch.zeros_like(w) if w.grad is None else w.grad for w in self.weights]
        mean, square, count = self.memory.values()
        with torch.no_grad():
            options = {"fused": True, "amsgrad": False, "maximize": False, "lr": rate}
            adam(self.weights, gradients, mean, square, [], count, **options, **_CONSTANTS)  # type: ignore[arg-type]

    def snapshot(self) -> Tree:
        return {
            name: {str(index): tensor.cpu().numpy() for index, tensor in enumerate(tensors)}
            for name, tensors in self.memory.items()
        }

    def restore(self, snapshot: Tree) -> None:
        for name, tensors in self.memory.items():
            for index, tensor in enumerate(tensors):
                tensor.copy_(torch.tensor(snapshot[name][str(index)]))
