"""Muon (Jordan and others, 2024) for convolution kernels; torch's own takes only matrices."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from scanpaint.runtime.cuda_graphs import GraphedFunction

_MOMENTUM = 0.9
_WEIGHT_DECAY = 0.05


class Muon(torch.optim.Optimizer):
    """Nesterov momentum with orthogonalised updates. They are scaled to Adam's, so the two share a learning rate."""

    def __init__(self, kernels: Iterable[nn.Parameter], rate: float, precision: torch.dtype) -> None:
        super().__init__(kernels, {"lr": rate})
        self.precision = precision
        self._graph = GraphedFunction(self._step_at)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        self._graph(group["params"][0].new_full((), group["lr"]))

    def _step_at(self, rate: Tensor) -> None:
        for kernel in self.param_groups[0]["params"]:
            state = self.state[kernel]
            if not state:
                state["momentum"] = torch.zeros_like(kernel)
            ahead = kernel.grad.lerp(state["momentum"].lerp_(kernel.grad, 1 - _MOMENTUM), _MOMENTUM)
            rows = _outputs_first(ahead)
            change = _orthogonalised(rows.flatten(1).to(self.precision))
            size = 0.2 * max(change.shape) ** 0.5 * rate
            _outputs_first(kernel).mul_(1 - _WEIGHT_DECAY * rate).addcmul_(change.view(rows.shape), size, value=-1)


def _outputs_first(kernel: Tensor) -> Tensor:
    """A view of a 2D convolution's kernel, a sparse one's, or a matrix, that flattens to (outputs, rest) for free."""
    return kernel.permute(2, 0, 1) if kernel.ndim == 3 else kernel.movedim(1, -1)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with every singular value brought near 1, by Newton-Schulz iteration."""
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix
