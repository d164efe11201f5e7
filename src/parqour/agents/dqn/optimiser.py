"""Gradient descent by Adam (Kingma and Ba, 2015), and by Muon (Jordan et al., 2024) if asked.

Adam is PyTorch's fused one, without the optimiser class's slow import. PyTorch's own Muon takes
no convolutions, and always works in bfloat16, which most CPUs are slow at.
"""

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from parqour._util.serialisation import Tree

_CONSTANTS = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.0}
MUON_RATE = 10  # Times the learning rate.
MUON_MOMENTUM = 0.9
WEIGHT_DECAY = 0.1  # Of the matrices that Muon moves, as its steps never shrink by themselves.


def orthogonalised(matrix: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """Return about U V^T, where `matrix` = U S V^T: a step as long in every direction.

    It is three Newton-Schulz steps, X <- a X + (b G + c G^2) X with G = X X^T.
    """
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T, dtype).T
    x = (matrix / (matrix.norm() + 1e-12)).to(dtype)
    for _ in range(3):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class Optimiser:
    """With `muon`, that moves the hidden layers' matrices, and Adam moves the rest."""

    def __init__(
        self, network: nn.Module, muon: bool = False, dtype: torch.dtype = torch.float32
    ) -> None:
        self.dtype = dtype
        trained: list[Tensor] = [weight for weight in network.parameters() if weight.requires_grad]
        self.matrices = [w for w in trained if muon and w.ndim > 1][:-1]
        self.weights: list[Tensor] = [w for w in trained if all(w is not m for m in self.matrices)]
        self.memory = {
            "mean": [torch.zeros_like(weight) for weight in self.weights],
            "square": [torch.zeros_like(weight) for weight in self.weights],
            "count": [torch.zeros((), device=weight.device) for weight in self.weights],
            "momentum": [torch.zeros_like(matrix) for matrix in self.matrices],
        }

    def descend(self, loss: Tensor, rate: float) -> None:
        trained = [*self.weights, *self.matrices]
        for weight in trained:
            weight.grad = None
        loss.backward()
        gradients = [torch.zeros_like(w) if w.grad is None else w.grad for w in trained]
        (mean, square, count, momenta), split = self.memory.values(), len(self.weights)
        with torch.no_grad():
            options = {"fused": True, "amsgrad": False, "maximize": False, "lr": rate}
            adam(self.weights, gradients[:split], mean, square, [], count, **options, **_CONSTANTS)  # type: ignore[arg-type]
            for matrix, gradient, momentum in zip(
                self.matrices, gradients[split:], momenta, strict=True
            ):
                momentum.lerp_(gradient, 1 - MUON_MOMENTUM)
                step = orthogonalised(gradient.lerp(momentum, MUON_MOMENTUM).flatten(1), self.dtype)
                size = MUON_RATE * rate * max(1, len(step) / step.shape[1]) ** 0.5
                matrix.mul_(1 - MUON_RATE * rate * WEIGHT_DECAY)
                matrix.sub_(step.reshape(matrix.shape), alpha=size)

    def snapshot(self) -> Tree:
        return {
            name: {str(index): tensor.cpu().numpy() for index, tensor in enumerate(tensors)}
            for name, tensors in self.memory.items()
        }

    def restore(self, snapshot: Tree) -> None:
        for name, tensors in self.memory.items():
            for index, tensor in enumerate(tensors):
                tensor.copy_(torch.tensor(snapshot[name][str(index)]))
