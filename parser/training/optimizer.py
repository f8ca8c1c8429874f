"""One Adam for all tasks. It cancels a constant scale, so an optimiser per task would erase w."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam

from treeshift.parser.kernels.fallback import FastPath

# Starting the step count here makes both correction terms exactly 1, which torch has no switch for.
_LONG_AGO = 1e7
# A dense gradient; the parameter and moments to update with it; and how to write those back.
_Work = tuple[Tensor, list[Tensor], Callable[[], object]]


@dataclass(frozen=True, kw_only=True)
class AdamSettings:
    """The optimiser's settings, apart from its learning rates. `clip` is the largest norm of a gradient."""

    betas: tuple[float, float] = (0.9, 0.999)
    eps: float = 1e-8
    weight_decay: float = 0.0  # decoupled, as in AdamW
    bias_correction: bool = True
    clip: float = 5.0


def gathered_rows(gradient: Tensor, *tables: Tensor) -> _Work:
    """Return a sparse gradient's values, copies of its rows in these tables, and a function that writes them back."""
    gradient = gradient.coalesce()
    rows = gradient.indices()[0]
    copies = [table.index_select(0, rows) for table in tables]
    return gradient.values(), copies, lambda: [table.index_copy_(0, rows, new) for table, new in zip(tables, copies)]


def masked_rows(gradient: Tensor, *tables: Tensor) -> _Work:
    """Do what `gathered_rows` does through a mask, since counting the distinct rows would wait for a GPU."""
    rows, copies = gradient._indices()[0], [table.clone() for table in tables]
    named = torch.zeros(len(gradient), 1, dtype=torch.bool, device=rows.device).index_fill_(0, rows, True)
    dense = torch.zeros_like(tables[0]).index_add_(0, rows, gradient._values())
    return dense, copies, lambda: [table.copy_(new.where(named, table)) for table, new in zip(tables, copies)]


class Adam:
    """torch's fused AdamW kernel, with the clipping folded in.

    A parameter without a gradient, such as another task's head, is left alone. So are the
    rows of an embedding table that a sparse gradient does not name.
    """

    def __init__(
        self, groups: Mapping[str, Sequence[Tensor]], settings: AdamSettings, undecayed: Iterable[Tensor] = ()
    ) -> None:
        self.groups = {name: list(group) for name, group in groups.items() if group}
        self.settings, self._fused = settings, FastPath("The fused optimiser")
        start, spared = 0.0 if settings.bias_correction else _LONG_AGO, set(undecayed)
        self._entries = [
            (
                p,
                (torch.zeros_like(p), torch.zeros_like(p), torch.tensor(start, device=p.device)),
                (name, 0.0 if p in spared else settings.weight_decay),
            )
            for name, group in self.groups.items()
            for p in group
        ]

    def state_dict(self) -> list[tuple[Tensor, ...]]:
        """Return each parameter's two moments and its number of steps."""
        return [state for _, state, _ in self._entries]

    def load_state_dict(self, saved: Sequence[Sequence[Tensor]]) -> None:
        """Load what `state_dict` returned."""
        for mine, theirs in zip(self.state_dict(), saved, strict=True):
            for tensor, value in zip(mine, theirs):
                tensor.copy_(value)

    @torch.no_grad()
    def step(self, rates: Mapping[str, float]) -> None:
        """Clip the gradients' joint norm, update, and clear them."""
        work: dict[tuple[str, float], list[tuple[Tensor, ...]]] = defaultdict(list)  # by group and weight decay
        write_backs = []
        for parameter, (mean, square, steps), kind in self._entries:
            gradient, parameter.grad = parameter.grad, None
            if gradient is None:
                continue
            tables = [parameter, mean, square]
            if gradient.is_sparse:
                gradient, tables, write_back = (gathered_rows if gradient.is_cpu else masked_rows)(gradient, *tables)
                write_backs.append(write_back)
            work[kind].append((gradient.contiguous(), *tables, steps))
        norms = torch._foreach_norm([entry[0] for entries in work.values() for entry in entries])
        excess = (torch.stack(norms).norm() / self.settings.clip).clamp(min=1)
        for (group, decay), entries in work.items():
            self._update(rates[group], decay, excess, *zip(*entries))
        for write_back in write_backs:
            write_back()

    def _update(self, rate: float, decay: float, excess: Tensor, *columns: Any) -> None:
        gradients, parameters, means, squares, steps = map(list, columns)
        settings = self.settings
        options: dict[str, Any] = {
            "lr": rate,
            "weight_decay": decay,
            "eps": settings.eps,
            "decoupled_weight_decay": True,
        }
        options |= {"beta1": settings.betas[0], "beta2": settings.betas[1], "amsgrad": False, "maximize": False}
        self._fused(
            lambda: adam(parameters, gradients, means, squares, [], steps, fused=True, grad_scale=excess, **options),
            lambda: adam(
                parameters, [g / excess for g in gradients], means, squares, [], steps, foreach=False, **options
            ),
        )
