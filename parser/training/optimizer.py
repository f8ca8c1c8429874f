"""One Adam for all tasks. It cancels a constant scale, so an optimiser per task would erase w."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam

# Starting the step count here makes both correction terms exactly 1, which torch has no switch for.
_LONG_AGO = 1e7


@dataclass(frozen=True, kw_only=True)
class AdamSettings:
    betas: tuple[float, float] = (0.9, 0.999)
    eps: float = 1e-8
    weight_decay: float = 0.0  # decoupled, as in AdamW
    bias_correction: bool = True
    clip: float = 5.0


class Adam:
    """torch's fused AdamW kernel, with the clipping folded in.

    A parameter without a gradient, such as another task's head, is left alone. So are the
    rows of an embedding table that a sparse gradient does not name.
    """

    def __init__(self, groups: Mapping[str, Sequence[Tensor]], settings: AdamSettings) -> None:
        self.groups = {name: list(group) for name, group in groups.items() if group}
        self.settings = settings
        start = 0.0 if settings.bias_correction else _LONG_AGO
        self._state = {
            p: (torch.zeros_like(p), torch.zeros_like(p), torch.tensor(start, device=p.device))
            for group in self.groups.values()
            for p in group
        }

    def state_dict(self) -> list[tuple[Tensor, ...]]:
        return list(self._state.values())

    def load_state_dict(self, saved: Sequence[Sequence[Tensor]]) -> None:
        for mine, theirs in zip(self._state.values(), saved, strict=True):
            for tensor, value in zip(mine, theirs):
                tensor.copy_(value)

    @torch.no_grad()
    def step(self, rates: Mapping[str, float]) -> None:
        """Clip the gradients' joint norm, update, and clear them."""
        gradients: dict[Tensor, Tensor] = {}
        rows: dict[Tensor, Tensor] = {}
        for parameter in self._state:
            gradient, parameter.grad = parameter.grad, None
            if gradient is not None and gradient.is_sparse:
                if gradient.is_cuda:  # finding the distinct rows would wait for the GPU
                    gradient = gradient.to_dense()
                else:
                    gradient = gradient.coalesce()
                    rows[parameter], gradient = gradient.indices()[0], gradient.values()
            if gradient is not None:
                gradients[parameter] = gradient.contiguous()
        norm = torch.nn.utils.get_total_norm(gradients.values(), foreach=True)
        excess = (norm / self.settings.clip).clamp(min=1)
        for name, group in self.groups.items():
            entries = []
            for parameter in (p for p in group if p in gradients):
                mean, square, step = self._state[parameter]
                whole = [parameter, mean, square]
                touched = [t.index_select(0, rows[parameter]) for t in whole] if parameter in rows else whole
                entries.append((parameter, *touched, gradients[parameter], step))
            if entries:
                self._update(rates[name], excess, *list(zip(*entries))[1:])
            for parameter, *touched, _, _ in entries:
                if parameter in rows:
                    for tensor, values in zip((parameter, *self._state[parameter][:2]), touched):
                        tensor.index_copy_(0, rows[parameter], values)

    def _update(self, rate: float, excess: Tensor, *columns: Any) -> None:
        parameters, means, squares, gradients, steps = map(list, columns)
        settings = self.settings
        adam(
            parameters, gradients, means, squares, [], steps,
            fused=True, grad_scale=excess, amsgrad=False, maximize=False, decoupled_weight_decay=True,
            lr=rate, beta1=settings.betas[0], beta2=settings.betas[1], eps=settings.eps,
            weight_decay=settings.weight_decay,
        )  # fmt: skip
