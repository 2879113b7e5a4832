"""Adam, for gradients worked out by hand."""

from collections.abc import Sequence

import torch


class Adam:
    """`torch.optim.Adam` with its defaults. That class takes longer to import than we train."""

    def __init__(self, weights: Sequence[torch.Tensor]) -> None:
        self._state = [(w, torch.zeros_like(w), torch.zeros_like(w)) for w in weights]
        self._steps = 0

    def step(self, gradients: Sequence[torch.Tensor], rate: float) -> None:
        """Update the weights in place. The gradients are overwritten."""
        self._steps += 1
        correction = (1 - 0.999**self._steps) ** 0.5
        size = rate * correction / (1 - 0.9**self._steps)
        for (weight, mean, square), gradient in zip(self._state, gradients, strict=True):
            mean.lerp_(gradient, 0.1)
            square.lerp_(gradient.square_(), 0.001)
            spread = torch.sqrt(square, out=gradient).add_(1e-8 * correction)
            weight.addcdiv_(mean, spread, value=-size)
